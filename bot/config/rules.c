#include "bot/config/rules.h"

#include "base/error.h"
#include "base/json.h"
#include "base/lock.h"
#include "base/wait.h"
#include "bot/config/access.h"
#include "bot/config/shape.h"
#include "bot/config/state.h"
#include "bot/store/history.h"

enum { MAX_RULES_MIB = 4 };

typedef struct {
    void (*changed)(void *data);
    void *data;
} Watcher;

static bool store_version(Store *store, int64_t version, const json_t *rules, const char *actor, const char *summary,
                          GError **error)
{
    g_autofree char *masked = history_mask(summary);
    return store_exec(store, error, "INSERT INTO rules VALUES (?, ?, ?, ?, ?)", sql_int(version), sql_json(rules),
                      sql_text(actor), sql_text(masked), sql_int(now_ms()));
}

Config *rules_open(Store *store, GError **error)
{
    json_auto_t *row = store_row(store, error, "SELECT version, document FROM rules ORDER BY version DESC LIMIT 1");
    if (!row)
        return NULL;
    json_auto_t *rules = json_is_null(row) ? json_object() : json_incref(json_object_get(row, "document"));
    if (!rules_complete(rules, error) ||
        (json_is_null(row) && !store_version(store, 1, rules, "thimble", "The defaults", error)))
        return or_null(fail_prefix(error, "reading the rules"));
    Config *config = g_new(Config, 1);
    *config = (Config){.store = store,
                       .change_lock = PTHREAD_MUTEX_INITIALIZER,
                       .lock = PTHREAD_MUTEX_INITIALIZER,
                       .current = json_steal(&rules),
                       .version = json_get_int(row, "version", 1),
                       .watchers = g_array_new(FALSE, FALSE, sizeof(Watcher))};
    return config;
}

void rules_free(Config *config)
{
    if (!config)
        return;
    json_decref(config->current);
    g_array_unref(config->watchers);
    g_free(config);
}

json_t *rules_get(Config *config)
{
    HOLD(&config->lock);
    return json_incref(config->current);
}

int64_t rules_version(Config *config)
{
    HOLD(&config->lock);
    return config->version;
}

json_t *rules_agent(const json_t *rules, const char *name)
{
    return json_object_get(json_object_get(rules, "agents"), name);
}

static json_t *owners_of(json_t *rules)
{
    json_t *owners = json_object();
    const char *id = NULL;
    json_t *person = NULL;
    json_object_foreach (json_object_get(rules, "people"), id, person)
        if (g_str_equal(json_get_text(person, "role", ""), "owner"))
            json_object_set_new(owners, id, json_true());
    return owners;
}

static bool check_owners(Config *config, const char *actor, json_t *before, json_t *after, GError **error)
{
    json_auto_t *old_owners = owners_of(before);
    json_auto_t *new_owners = owners_of(after);
    if (json_equal(old_owners, new_owners) || g_str_equal(access_role(config, actor), "owner"))
        return true;
    return fail(error, ERROR_PERMISSION_DENIED,
                "only an owner may add or remove an owner" NEXT_STEP
                "Ask an owner, or use `thimble people set` on the machine.");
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

static bool commit_change(Config *config, const char *actor, const char *summary, RulesEdit edit, const void *data,
                          GError **error)
{

    HOLD(&config->change_lock);
    json_auto_t *before = rules_get(config);
    json_auto_t *after = json_deep_copy(before);
    if (!access_check(config, actor, PERMISSION_CONFIGURE, error) || !edit(after, data, error) ||
        !check_size(before, after, error) || !rules_complete(after, error) ||
        !check_owners(config, actor, before, after, error))
        return false;
    if (json_equal(before, after))
        return true;
    if (!store_version(config->store, config->version + 1, after, actor, summary, error))
        return false;
    HOLD(&config->lock);
    json_decref(config->current);
    config->current = json_steal(&after);
    config->version++;
    return true;
}

bool rules_change(Config *config, const char *actor, const char *summary, RulesEdit edit, const void *data,
                  GError **error)
{
    if (!commit_change(config, actor, summary, edit, data, error))
        return false;
    for (unsigned i = 0; i < config->watchers->len; i++) {
        const Watcher *watcher = &g_array_index(config->watchers, Watcher, i);
        watcher->changed(watcher->data);
    }
    return true;
}

void rules_watch(Config *config, void (*changed)(void *data), void *data)
{
    Watcher watcher = {changed, data};
    g_array_append_val(config->watchers, watcher);
}
