/* Which model to use, where it is, and with which key. */
#include <string.h>

#include "base/error.h"
#include "base/json.h"
#include "base/text.h"
#include "bot/agent/model/protocol.h"
#include "bot/agent/model/providers.h"
#include "bot/config/config.h"
#include "bot/config/connections.h"
#include "bot/config/settings.h"

#define NAME_FORMS "anthropic/ID, openai/ID or chat/ID, such as anthropic/claude-opus-5-6"

static const Protocol *protocol_of(const char *name, const char *source, GError **error)
{
    static const Protocol *const protocols[] = {&anthropic_protocol, &responses_protocol, &chat_protocol};
    for (size_t i = 0; i < G_N_ELEMENTS(protocols); i++) {
        size_t length = strlen(protocols[i]->name);
        if (g_str_has_prefix(name, protocols[i]->name) && name[length] == '/' && name[length + 1] &&
            g_utf8_validate(name, -1, NULL))
            return protocols[i];
    }
    g_autofree char *shown = text_one_line(name, 100);
    return or_null(fail(error, ERROR_NOT_CONFIGURED,
                        "%s is '%s', which names no protocol and model" NEXT_STEP "Set it to " NAME_FORMS ".", source,
                        shown));
}

/* The key belongs to one server: THIMBLE_MODEL_URL, else that of THIMBLE_MODEL's provider. An agent's own model can
 * change what is asked for, never where the key goes. */
static bool choose(Model *model, Connections *connections, const char *own, GError **error)
{
    g_autoptr(Secret) shared = connection_get(connections, "THIMBLE_MODEL");
    if (text_is_empty(shared)) {
        fail(error, ERROR_NOT_CONFIGURED,
             "no model is set up: THIMBLE_MODEL is not set" NEXT_STEP "The operator can set it to " NAME_FORMS
             ", with THIMBLE_MODEL_KEY. Direct commands work without one: say `help`.");
        return false;
    }
    const Protocol *keyed = protocol_of(shared, "THIMBLE_MODEL", error);
    model->protocol = keyed && *own ? protocol_of(own, "the agent's model", error) : keyed;
    if (!model->protocol)
        return false;
    model->name = g_strdup(*own ? own : shared);
    model->id = strchr(model->name, '/') + 1;
    if (model->url || model->protocol == keyed)
        return true;
    return fail(error, ERROR_NOT_CONFIGURED,
                "the agent's model is %s, but THIMBLE_MODEL_KEY is for %s" NEXT_STEP
                "An admin can give the agent a model that begins with %s/.",
                own, keyed->name, keyed->name);
}

static bool check_address(Model *model, GError **error)
{
    const Protocol *protocol = model->protocol;
    const Credentials *credentials = &model->credentials;
    if (!model->url && (credentials->aws_key_id || credentials->google))
        return fail(error, ERROR_NOT_CONFIGURED,
                    "%s needs THIMBLE_MODEL_URL, which is not set" NEXT_STEP
                    "Set it to your cloud's base URL, as docs/models.md shows.",
                    credentials_name(credentials));
    if (!model->url && !protocol->default_url)
        return fail(error, ERROR_NOT_CONFIGURED,
                    "%s needs THIMBLE_MODEL_URL, which is not set" NEXT_STEP
                    "Set it to the server's base URL, such as http://127.0.0.1:8080/v1.",
                    model->name);
    if (!model->url && !credentials->key) {
        return fail(error, ERROR_NOT_CONFIGURED,
                    "THIMBLE_MODEL_KEY is not set, and %s needs it" NEXT_STEP
                    "Get a key %s and set THIMBLE_MODEL_KEY to it.",
                    model->name, protocol->key_source);
    }
    if (!model->url)
        model->url = g_strdup(protocol->default_url);
    for (size_t end = strlen(model->url); end > 0 && model->url[end - 1] == '/'; end--)
        model->url[end - 1] = '\0';
    return true;
}

static void read_settings(Model *model, Config *config)
{
    model->context_tokens = setting_number(config, SETTING_model_context_tokens);
    model->output_tokens = MIN(setting_number(config, SETTING_model_output_tokens), model->context_tokens / 4);
    model->idle_s = setting_number(config, SETTING_model_idle_s);
    model->retries = setting_number(config, SETTING_model_retries);
    model->sees_images = setting_switch(config, SETTING_model_images);
    g_autofree char *effort = setting_text(config, SETTING_model_effort);
    model->effort = g_str_equal(effort, "default") ? NULL : g_steal_pointer(&effort);
    model->falls_back = setting_switch(config, SETTING_model_fallback);
    model->prices = setting_text(config, SETTING_model_prices);
}

Model *model_open(Store *store, Config *config, Connections *connections, const char *agent, GError **error)
{
    g_autoptr(Rules) rules = rules_get(config);
    const AgentRules *its = rules_agent(rules, agent);
    return model_open_named(store, config, connections, its ? its->model : "", error);
}

Model *model_open_named(Store *store, Config *config, Connections *connections, const char *name, GError **error)
{
    g_autoptr(Model) model = g_new0(Model, 1);
    model->store = store;
    model->url = connection_get(connections, "THIMBLE_MODEL_URL");
    if (!choose(model, connections, name, error) ||
        !credentials_read(&model->credentials, connections, model->url, error) || !check_address(model, error))
        return NULL;
    read_settings(model, config);
    model->quirks = provider_quirks(model);
    return g_steal_pointer(&model);
}

void model_free(Model *model)
{
    if (!model)
        return;
    g_free(model->name);
    g_free(model->url);
    g_free(model->effort);
    g_free(model->prices);
    credentials_clear(&model->credentials);
    g_free(model);
}
