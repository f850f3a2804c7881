#include "bot/config/pauses.h"

#include "bot/config/automations.h"
#include "bot/store/facts.h"

json_t *pauses_read(Store *store, GError **error)
{
    json_t *pauses = NULL;
    return fact_get_document(store, FACT_PAUSES, &pauses, error) ? pauses ?: json_object() : NULL;
}

bool pauses_write(Store *store, const json_t *pauses, GError **error)
{
    return fact_set_document(store, FACT_PAUSES, json_object_size(pauses) ? pauses : NULL, error);
}

static void take(json_t *record, const char *name, json_t *pauses)
{
    if (json_is_true(json_object_get(record, "paused")))
        json_object_set_new(pauses, name, json_true());
    json_object_del(record, "paused");
}

void pauses_take_from(json_t *document, json_t *pauses)
{
    const char *name = NULL;
    json_t *agent = NULL;
    take(document, PAUSE_ALL, pauses);
    json_object_foreach (json_object_get(document, "agents"), name, agent)
        take(agent, name, pauses);
}

void pauses_mark(const json_t *pauses, Rules *rules)
{
    rules->paused = json_object_get(pauses, PAUSE_ALL) != NULL;
    for (guint i = 0; i < rules->agents->len; i++) {
        AgentRules *agent = rules->agents->pdata[i];
        agent->paused = json_object_get(pauses, agent->name) != NULL;
    }
    for (guint i = 0; i < rules->automations->len; i++) {
        Automation *automation = &g_array_index(rules->automations, Automation, i);
        automation->paused = json_object_get(pauses, automation->id) != NULL;
    }
}
