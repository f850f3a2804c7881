#include "bot/config/config.h"

#include "base/error.h"
#include "base/lock.h"
#include "bot/config/principal.h"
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

Config *config_open(Store *store, ConfigGuard guard, GError **error)
{
    Rules *rules = load_rules(store, error);
    if (!rules)
        return or_null(fail_prefix(error, "reading the rules"));
    Config *config = g_new(Config, 1);
    *config = (Config){.store = store,
                       .guard = guard,
                       .watchers = g_array_new(FALSE, FALSE, sizeof(Watcher)),
                       .change_lock = PTHREAD_MUTEX_INITIALIZER,
                       .lock = PTHREAD_MUTEX_INITIALIZER,
                       .current = rules};
    return config;
}

void config_free(Config *config)
{
    if (!config)
        return;
    rules_unref(config->current);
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

static bool commit_change(Config *config, const char *actor, const char *summary, RulesEdit edit, const void *data,
                          GError **error)
{
    HOLD(&config->change_lock);
    g_autoptr(Rules) before = rules_get(config);
    json_auto_t *document = json_deep_copy(before->document);
    if (!config->guard(before, NULL, actor, error) || !edit(document, data, error) ||
        !check_size(before->document, document, error))
        return false;
    g_autoptr(Rules) after = rules_parse(document, before->version + 1, error);
    if (!after || !config->guard(before, after, actor, error))
        return false;
    if (json_equal(before->document, document))
        return true;
    if (!rule_versions_add(config->store, after->version, document, actor, summary, error))
        return false;
    HOLD(&config->lock);
    rules_unref(config->current);
    config->current = g_steal_pointer(&after);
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
