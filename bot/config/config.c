#include "bot/config/config.h"

#include <inttypes.h>

#include "base/error.h"
#include "base/json.h"
#include "base/lock.h"
#include "bot/config/automations.h"
#include "bot/config/merge.h"
#include "bot/config/pauses.h"
#include "bot/config/principal.h"
#include "bot/config/slack_ids.h"
#include "bot/config/variables.h"
#include "bot/config/widening.h"
#include "bot/config/write.h"
#include "bot/store/encryption.h"
#include "bot/store/rule_versions.h"

enum { MAX_RULES_MIB = 4 };

typedef struct {
    void (*changed)(void *data);
    void *data;
} Watcher;

struct Config {
    Store *store;
    ConfigGuard guard;
    GArray *watchers;
    pthread_mutex_t change_lock; /* taken before the store's */
    pthread_mutex_t lock;
    Rules *current;
    json_t *pauses; /* under change_lock */
};

static Rules *load_rules(Store *store, GError **error)
{
    g_autoptr(StoredRules) stored = NULL;
    if (!rule_versions_latest(store, &stored, error))
        return NULL;
    if (stored)
        return rules_parse(stored->document, stored->version, error);
    json_auto_t *document = json_object();
    g_autoptr(Rules) defaults = rules_parse(document, 1, error);
    bool added = defaults && rule_versions_add(store, 1, document, THIMBLE, "The defaults", error);
    return added ? g_steal_pointer(&defaults) : NULL;
}

static void add_what_is_kept_apart(Store *store, const json_t *pauses, Rules *rules)
{
    variables_decrypt(store, rules);
    pauses_mark(pauses, rules);
}

Config *config_open(Store *store, ConfigGuard guard, GError **error)
{
    json_auto_t *pauses = pauses_read(store, error);
    Rules *rules = pauses ? load_rules(store, error) : NULL;
    if (!rules)
        return or_null(fail_prefix(error, "reading the rules"));
    add_what_is_kept_apart(store, pauses, rules);
    Config *config = g_new(Config, 1);
    *config = (Config){.store = store,
                       .guard = guard,
                       .watchers = g_array_new(FALSE, FALSE, sizeof(Watcher)),
                       .change_lock = PTHREAD_MUTEX_INITIALIZER,
                       .lock = PTHREAD_MUTEX_INITIALIZER,
                       .current = rules,
                       .pauses = json_steal(&pauses)};
    return config;
}

void config_free(Config *config)
{
    if (!config)
        return;
    rules_unref(config->current);
    json_decref(config->pauses);
    g_array_unref(config->watchers);
    g_free(config);
}

Rules *rules_get(Config *config)
{
    HOLD(&config->lock);
    return rules_ref(config->current);
}

int64_t rules_version(Config *config)
{
    HOLD(&config->lock);
    return config->current->version;
}

/* Every version is kept whole, and must fit in a frame to be exported. */
static bool check_size(const json_t *before, const json_t *after, GError **error)
{
    size_t size = json_dumpb(after, NULL, 0, JSON_COMPACT);
    if (size <= MAX_RULES_MIB << 20 || size <= json_dumpb(before, NULL, 0, JSON_COMPACT))
        return true;
    return fail(error, ERROR_TOO_LARGE,
                "the rules would be larger than %d MiB" NEXT_STEP
                "Remove what is no longer used; `thimble rules export` shows it all.",
                MAX_RULES_MIB);
}

static bool check_variables_open(Store *store, const json_t *before, json_t *after, GError **error)
{
    g_autoptr(GPtrArray) locked = g_ptr_array_new_with_free_func(g_free);
    variables_list_locked(store, after, before, locked);
    if (locked->len == 0)
        return true;
    store_fail_locked(store, locked->pdata[0], error);
    return fail_next_step(error, "In the document, give that value as text or leave it out. An encrypted value opens "
                                 "only for the repository and name that it was set for, and under the same key.");
}

static void publish(Config *config, Rules *rules, json_t *pauses)
{
    add_what_is_kept_apart(config->store, pauses, rules);
    json_decref(config->pauses);
    config->pauses = json_incref(pauses);
    HOLD(&config->lock);
    rules_unref(config->current);
    config->current = rules_ref(rules);
}

static bool check_unchanged(const Rules *current, int64_t expected, GError **error)
{
    return !expected || expected == current->version ||
           fail(error, ERROR_CONFLICT,
                "nothing was saved: the rules are at version %" PRId64 ", not %" PRId64 NEXT_STEP
                "Preview the change again.",
                current->version, expected);
}

static Rules *propose(Config *config, const Rules *before, const RulesWrite *write, RulesEdit edit, const void *data,
                      GError **error)
{
    Store *store = config->store;
    json_auto_t *document = json_deep_copy(before->document);
    bool is_stale = write->base_version && write->base_version != before->version;
    if (!config->guard(before, NULL, write->actor, error) || !check_unchanged(before, write->if_version, error) ||
        !(is_stale ? rules_edit_from(store, write->base_version, document, edit, data, error)
                   : edit(document, data, error)))
        return NULL;
    g_autoptr(Rules) after = rules_parse(document, before->version + 1, error);
    if (!after || !config->guard(before, after, write->actor, error) ||
        !(write->from_the_past || slack_ids_check(before->document, document, error)) ||
        !check_variables_open(store, before->document, document, error) ||
        !variables_encrypt(store, document, NULL, error) || !check_size(before->document, document, error))
        return NULL;
    return g_steal_pointer(&after);
}

static json_t *describe_change(const Rules *before, json_t *document)
{
    json_auto_t *narrowed = json_deep_copy(document);
    return json_pack("{s:I, s:o, s:o}", "version", (json_int_t)before->version, "changes",
                     rules_differences(before->document, document), "access",
                     widening_withhold(before->document, narrowed));
}

static bool commit_change(Config *config, const RulesWrite *write, RulesEdit edit, const void *data, GError **error)
{
    HOLD(&config->change_lock);
    Store *store = config->store;
    g_autoptr(Rules) before = rules_get(config), after = propose(config, before, write, edit, data, error);
    if (!after)
        return false;
    json_t *document = after->document;
    json_auto_t *pauses = json_copy(config->pauses);
    pauses_take_from(document, pauses);
    if (write->preview) {
        *write->preview = describe_change(before, document);
        return true;
    }
    bool is_new = !json_equal(before->document, document);
    if (!is_new && json_equal(pauses, config->pauses))
        return true;
    after->version = before->version + is_new;
    g_autoptr(Transaction) transaction = store_begin(store, error);
    if (!transaction ||
        (is_new && !rule_versions_add(store, after->version, document, write->actor, write->summary, error)) ||
        !pauses_write(store, pauses, error) || !store_commit(transaction, error))
        return false;
    publish(config, after, pauses);
    return true;
}

static bool commit_pause(Config *config, const char *agent, bool paused, GError **error)
{
    HOLD(&config->change_lock);
    g_autoptr(Rules) before = rules_get(config);
    bool is_automation = agent && principal_is_trigger(agent);
    if (is_automation && !automation_by_id(before, agent, error))
        return false;
    if (agent && !is_automation && !rules_agent(before, agent))
        return fail(error, ERROR_NOT_FOUND, "no agent is named '%.64s'", agent);
    json_auto_t *pauses = json_copy(config->pauses);
    if (paused)
        json_object_set_new(pauses, agent ?: PAUSE_ALL, json_true());
    else
        json_object_del(pauses, agent ?: PAUSE_ALL);
    json_auto_t *document = json_deep_copy(before->document);
    g_autoptr(Rules) after = rules_parse(document, before->version, error);
    if (!after || !pauses_write(config->store, pauses, error))
        return false;
    publish(config, after, pauses);
    return true;
}

static bool tell_watchers(const Config *config)
{
    for (unsigned i = 0; i < config->watchers->len; i++) {
        const Watcher *watcher = &g_array_index(config->watchers, Watcher, i);
        watcher->changed(watcher->data);
    }
    return true;
}

bool rules_write(Config *config, const RulesWrite *write, RulesEdit edit, const void *data, GError **error)
{
    return commit_change(config, write, edit, data, error) && (write->preview || tell_watchers(config));
}

bool rules_change(Config *config, const char *actor, const char *summary, RulesEdit edit, const void *data,
                  GError **error)
{
    return rules_write(config, &(RulesWrite){actor, .summary = summary}, edit, data, error);
}

bool config_set_paused(Config *config, const char *agent, bool paused, GError **error)
{
    return commit_pause(config, agent, paused, error) && tell_watchers(config);
}

void rules_watch(Config *config, void (*changed)(void *data), void *data)
{
    Watcher watcher = {changed, data};
    g_array_append_val(config->watchers, watcher);
}
