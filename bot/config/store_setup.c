#include "bot/config/store_setup.h"

#include <string.h>

#include "base/error.h"
#include "base/json.h"
#include "base/log.h"
#include "base/mask.h"
#include "base/text.h"
#include "bot/config/connections.h"
#include "bot/config/mcp_rules.h"
#include "bot/config/pauses.h"
#include "bot/config/variables.h"
#include "bot/store/encryption.h"
#include "bot/store/facts.h"
#include "bot/store/rule_versions.h"
#include "bot/store/scrub.h"
#include "bot/store/secrets.h"

/* A migration sets both, since SQL can do neither. */
#define NEEDS_ENCRYPTING "upgrade.encrypt"
#define NEEDS_COMPACTING "upgrade.compact"
enum { MAX_NAMES_BYTES = 2000 };

/* Adds {VALUE: NAME} to `values` for each variable. Only the latest version's pauses still hold. */
static bool upgrade_version(Store *store, int64_t version, bool is_latest, json_t *values, GError **error)
{
    g_autoptr(StoredRules) rules = NULL;
    if (!rule_versions_get(store, version, &rules, error))
        return false;
    if (!rules)
        return true;
    json_auto_t *found = json_array();
    json_auto_t *pauses = json_object();
    pauses_take_from(rules->document, pauses);
    if (!variables_encrypt(store, rules->document, found, error))
        return false;
    for (size_t i = 0; i < json_array_size(found); i++) {
        const json_t *variable = json_array_get(found, i);
        json_object_set(values, json_get_text(variable, "value", ""), json_object_get(variable, "name"));
    }
    return rule_versions_rewrite(store, version, rules->document, error) &&
           (!is_latest || pauses_write(store, pauses, error));
}

static bool scrub_values(Store *store, json_t *values, GError **error)
{
    const char *value = NULL;
    json_t *name = NULL;
    json_object_foreach (values, value, name) {
        g_autofree char *marker = mask_marker(json_string_value(name));
        if (strlen(value) >= MASK_MIN_LENGTH && !scrub_history(store, value, marker, error))
            return false;
    }
    return true;
}

static bool encrypt_all(Store *store, GError **error)
{
    g_autoptr(Transaction) transaction = store_begin(store, error);
    g_autoptr(StoredRules) latest = NULL;
    if (!transaction || !rule_versions_latest(store, &latest, error))
        return false;
    json_auto_t *values = json_object();
    for (int64_t version = 1; latest && version <= latest->version; version++)
        if (!upgrade_version(store, version, version == latest->version, values, error))
            return false;
    return scrub_values(store, values, error) && connections_encrypt_saved(store, error) &&
           fact_set_switch(store, NEEDS_ENCRYPTING, false, error) && store_commit(transaction, error);
}

static bool finish_upgrade(Store *store, GError **error)
{
    bool encrypts = false, compacts = false;
    if (!fact_get_switch(store, NEEDS_ENCRYPTING, &encrypts, error) ||
        !fact_get_switch(store, NEEDS_COMPACTING, &compacts, error) || (encrypts && !encrypt_all(store, error)))
        return fail_prefix(error, "encrypting the saved keys");
    /* This takes room for a second copy, and a service on a full disk should still start. */
    g_autoptr(GError) problem = NULL;
    if (compacts && !(scrub_files(store, &problem) && fact_set_switch(store, NEEDS_COMPACTING, false, &problem)))
        log_warn("until a later start, the store's unused space may hold old keys in clear: %s", problem->message);
    return true;
}

Store *store_open_with_key(const char *path, const char *key_path, GError **error)
{
    g_autoptr(Store) store = store_open(path, error);
    return store && store_load_key(store, key_path, error) && finish_upgrade(store, error) ? g_steal_pointer(&store)
                                                                                           : NULL;
}

static bool is_of_mcp_server(const char *secret, const StoredRules *rules)
{
    const char *name = NULL;
    json_t *server = NULL;
    json_object_foreach (rules ? json_object_get(rules->document, "mcp_servers") : NULL, name, server) {
        g_autofree char *its_own = mcp_rule_key(&(McpRule){name, .url = json_get_text(server, "url", NULL),
                                                           .command = json_get_text(server, "command", "")});
        if (g_str_equal(its_own, secret))
            return true;
    }
    return false;
}

/* A registry's login outlasts its place in the rules, for a later restore, and no command could then remove it. */
static bool is_in_use(const char *secret, const StoredRules *rules, const json_t *environment)
{
    if (g_str_has_prefix(secret, MCP_KEY_PREFIX))
        return is_of_mcp_server(secret, rules);
    g_autofree char *any_registry = g_strdup_printf(SECRET_OF_REGISTRY, "?*", "*");
    if (!g_pattern_match_simple(any_registry, secret))
        return !connection_is_given(environment, secret);
    const char *name = NULL;
    json_t *registry = NULL;
    json_object_foreach (rules ? json_object_get(rules->document, "registries") : NULL, name, registry) {
        g_autofree char *its_own = g_strdup_printf(SECRET_OF_REGISTRY, name, json_get_text(registry, "url", ""));
        if (g_str_equal(its_own, secret))
            return true;
    }
    return false;
}

bool store_check_key(Store *store, const json_t *environment, GError **error)
{
    g_autoptr(StoredRules) rules = NULL;
    g_auto(GStrv) secrets = secrets_list_locked(store, error);
    if (!secrets || !rule_versions_latest(store, &rules, error))
        return false;
    g_autoptr(GPtrArray) names = g_ptr_array_new_null_terminated(1, g_free, TRUE);
    for (char **name = secrets; *name; name++)
        if (is_in_use(*name, rules, environment))
            g_ptr_array_add(names, g_strdup(*name));
    if (rules)
        variables_list_locked(store, rules->document, NULL, names);
    if (names->len == 0)
        return true;
    g_autofree char *all = g_strjoinv(", ", (char **)names->pdata);
    g_autofree char *some = text_clip(all, MAX_NAMES_BYTES);
    return store_fail_locked(store, some, error);
}
