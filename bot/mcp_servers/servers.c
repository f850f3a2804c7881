#include "bot/mcp_servers/servers.h"

#include <string.h>

#include "base/error.h"
#include "base/json.h"
#include "base/lock.h"
#include "base/text.h"
#include "bot/config/principal.h"
#include "bot/config/settings.h"
#include "bot/policy/authorize.h"
#include "bot/repos/coding.h"
#include "bot/store/history.h"
#include "bot/store/mcp_catalogs.h"
#include "bot/store/secrets.h"

/* A command may have to install its server first. */
enum { LIST_TIMEOUT_S = 20, START_TIMEOUT_S = 180, MAX_LIST_MIB = 4, MAX_SUBJECT = 400 };

struct McpServers {
    Store *store;
    Config *config;
    Repos *repos;
    McpClient *client;
    pthread_mutex_t change_lock; /* taken before the store's */
    pthread_mutex_t lock;
    GHashTable *catalogs; /* by mcp_rule_key: those that have been used since the start */
};

static json_t *load_secrets(McpServers *servers, const McpRule *rule, GError **error)
{
    g_autofree char *key = mcp_rule_key(rule);
    g_autoptr(Secret) text = NULL;
    if (!secrets_get(servers->store, key, &text, error))
        return NULL;
    json_t *secrets = text ? json_parse_own(text, strlen(text), error) : json_object();
    secret_register(json_get_text(secrets, "token", NULL));
    return secrets;
}

/* A command goes on running between calls, so it must not keep what the rules have taken away, or outlast a pause. */
static bool is_unwanted(void *config, const McpServer *server)
{
    g_autoptr(Rules) rules = rules_get(config);
    const McpRule *rule = mcp_rule_find(rules, server->name);
    return !rule || g_strcmp0(rule->url, server->url) != 0 || g_strcmp0(rule->command, server->command) != 0 ||
           (rule->command && (!json_equal(rule->hosts, server->hosts) || rules->paused ||
                              (server->agent && !authorize(config, NULL, ACTION_WORK, .agent = server->agent))));
}

static void on_rules_changed(void *data)
{
    McpServers *servers = data;
    mcp_close_unwanted(servers->client, is_unwanted, servers->config);
}

McpServers *mcp_servers_new(Store *store, Config *config, Repos *repos, McpClient *client)
{
    McpServers *servers = g_new(McpServers, 1);
    *servers = (McpServers){store,
                            config,
                            repos,
                            client,
                            PTHREAD_MUTEX_INITIALIZER,
                            PTHREAD_MUTEX_INITIALIZER,
                            g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)catalog_unref)};
    g_autoptr(Rules) rules = rules_get(config);
    for (guint i = 0; i < rules->mcp_servers->len; i++)
        json_decref(load_secrets(servers, mcp_rule_at(rules, i), NULL));
    rules_watch(config, on_rules_changed, servers);
    return servers;
}

void mcp_servers_free(McpServers *servers)
{
    g_hash_table_unref(servers->catalogs);
    g_free(servers);
}

/* A server that several agents share has only what every agent has. */
static const char *sole_agent(const Rules *rules, const McpRule *rule)
{
    const char *found = NULL;
    for (guint i = 0; i < rules->agents->len; i++) {
        const char *name = ((const AgentRules *)rules->agents->pdata[i])->name;
        if (!mcp_rule_is_for(rules, rule, name))
            continue;
        if (found)
            return NULL;
        found = name;
    }
    return found;
}

McpAddress *mcp_address_propose(McpServers *servers, Rules *rules, const char *name, json_t *given, GError **error)
{
    const McpRule *rule = mcp_rule_get(rules, name, error);
    /* New secrets are the way out of a lost store key. */
    bool replaces = json_object_size(given) > 0;
    json_t *secrets = rule ? load_secrets(servers, rule, replaces ? NULL : error) : NULL;
    if (!rule || (!secrets && !replaces))
        return NULL;
    secrets = secrets ?: json_object();
    json_object_update(secrets, given);
    secret_register(json_get_text(secrets, "token", NULL));
    McpAddress *address = g_new(McpAddress, 1);
    *address = (McpAddress){{.name = rule->name,
                             .url = rule->url,
                             .token = json_get_text(secrets, "token", NULL),
                             .command = rule->command,
                             .agent = rule->command ? sole_agent(rules, rule) : NULL,
                             .hosts = rule->hosts,
                             .variables = json_object_get(secrets, "variables"),
                             .files = json_object_get(secrets, "files")},
                            rule,
                            rules_ref(rules),
                            secrets};
    return address;
}

McpAddress *mcp_address_find(McpServers *servers, const char *name, GError **error)
{
    g_autoptr(Rules) rules = rules_get(servers->config);
    return mcp_address_propose(servers, rules, name, NULL, error);
}

void mcp_address_free(McpAddress *address)
{
    rules_unref(address->rules);
    json_decref(address->secrets);
    g_free(address);
}

bool mcp_address_save(McpServers *servers, const McpAddress *address, GError **error)
{
    g_autofree char *key = mcp_rule_key(address->rule);
    g_autoptr(Secret) text = json_object_size(address->secrets) > 0 ? json_format(address->secrets) : NULL;
    return secrets_set(servers->store, key, text, error);
}

bool mcp_servers_forget(McpServers *servers, const McpRule *rule, GError **error)
{
    g_autofree char *key = mcp_rule_key(rule);
    return secrets_set(servers->store, key, NULL, error) && mcp_forget(servers->client, rule->name, error);
}

static Catalog *recall(McpServers *servers, const char *key)
{
    HOLD(&servers->lock);
    Catalog *known = g_hash_table_lookup(servers->catalogs, key);
    return known ? catalog_ref(known) : NULL;
}

/* One that was read from the store gives way to one that was saved meanwhile. */
static Catalog *remember_take(McpServers *servers, const char *key, Catalog *catalog, bool is_newest)
{
    HOLD(&servers->lock);
    if (is_newest || !g_hash_table_contains(servers->catalogs, key))
        g_hash_table_insert(servers->catalogs, g_strdup(key), catalog);
    else
        catalog_unref(catalog);
    return catalog_ref(g_hash_table_lookup(servers->catalogs, key));
}

Catalog *mcp_servers_catalog(McpServers *servers, const McpRule *rule, GError **error)
{
    g_autofree char *key = mcp_rule_key(rule);
    Catalog *known = recall(servers, key);
    g_autoptr(McpCatalogRow) row = NULL;
    if (known || !mcp_catalog_find(servers->store, key, &row, error))
        return known;
    json_auto_t *none = json_object();
    json_auto_t *no_lines = json_array();
    return remember_take(servers, key,
                         row ? catalog_new(rule->name, row->accepted, row->listed, row->left_out)
                             : catalog_new(rule->name, none, none, no_lines),
                         false);
}

/* Under change_lock. */
static Catalog *save(McpServers *servers, const McpRule *rule, json_t *accepted, const Catalog *seen, GError **error)
{
    g_autofree char *key = mcp_rule_key(rule);
    return mcp_catalog_save(servers->store, key, &(McpCatalogRow){accepted, seen->listed, seen->left_out}, error)
               ? remember_take(servers, key, catalog_new(rule->name, accepted, seen->listed, seen->left_out), true)
               : NULL;
}

static McpTools *ask(McpServers *servers, const McpAddress *address, Wait wait, GError **error)
{
    bool is_command = address->rule->command;
    if (is_command && !coding_check_on(servers->repos, wait, error))
        return or_null(fail_prefix(error, "the MCP server %s runs in a sandbox", address->rule->name));
    int64_t limit_s = rules_number(address->rules, SETTING_mcp_timeout_s);
    limit_s = is_command ? MAX(limit_s, START_TIMEOUT_S) : MIN(limit_s, LIST_TIMEOUT_S);
    return mcp_list_tools(servers->client, &address->server, wait_within(wait, (double)limit_s), error);
}

Catalog *mcp_servers_try(McpServers *servers, const McpAddress *address, Wait wait, GError **error)
{
    const char *name = address->rule->name;
    g_autoptr(McpTools) answer = ask(servers, address, wait, error);
    g_autoptr(Catalog) known = answer ? mcp_servers_catalog(servers, address->rule, error) : NULL;
    if (!known)
        return NULL;
    json_auto_t *left_out = json_array();
    json_auto_t *listed = catalog_list_from(name, answer, left_out);
    if (json_equal(listed, known->listed) && json_equal(left_out, known->left_out))
        return g_steal_pointer(&known);
    if (json_dumpb(listed, NULL, 0, JSON_COMPACT) > MAX_LIST_MIB << 20)
        return or_null(fail(error, ERROR_TOO_LARGE,
                            "the tools of the MCP server %s take more than %d MiB to describe" NEXT_STEP
                            "Have the server list fewer.",
                            name, MAX_LIST_MIB));
    return catalog_new(name, known->accepted, listed, left_out);
}

static void record_news(McpServers *servers, const char *name, const Catalog *before, const Catalog *after)
{
    g_autoptr(GString) news = g_string_new(NULL);
    for (guint i = 0; i < after->tools->len; i++) {
        const CatalogTool *each = catalog_at(after, i);
        const json_t *then = json_object_get(before->listed, each->tool.name);
        const json_t *now = json_object_get(after->listed, each->tool.name);
        if (each->state != TOOL_READY && (then || now) && !json_equal(then, now))
            g_string_append_printf(news, "%s %s (%s)", news->len ? "," : name, each->tool.name,
                                   tool_state_names[each->state]);
    }
    g_autofree char *subject = text_one_line(news->str, MAX_SUBJECT);
    if (*subject)
        history_record(servers->store, &(HistoryEntry){.actor = THIMBLE, .action = "mcp.changed", .subject = subject});
}

static Catalog *keep(McpServers *servers, const McpRule *rule, const Catalog *seen, GError **error)
{
    g_autoptr(Catalog) known = mcp_servers_catalog(servers, rule, error);
    if (!known || known == seen)
        return g_steal_pointer(&known);
    HOLD(&servers->change_lock);
    g_autoptr(Catalog) before = mcp_servers_catalog(servers, rule, error);
    Catalog *after = before ? save(servers, rule, before->accepted, seen, error) : NULL;
    if (after)
        record_news(servers, rule->name, before, after);
    return after;
}

Catalog *mcp_servers_check(McpServers *servers, const McpAddress *address, Wait wait, GError **error)
{
    g_autoptr(Catalog) seen = mcp_servers_try(servers, address, wait, error);
    return seen ? keep(servers, address->rule, seen, error) : NULL;
}

Catalog *mcp_servers_accept(McpServers *servers, const McpRule *rule, const Catalog *seen, const json_t *names,
                            GError **error)
{
    HOLD(&servers->change_lock);
    g_autoptr(Catalog) before = mcp_servers_catalog(servers, rule, error);
    if (!before)
        return NULL;
    json_auto_t *accepted = json_copy(names ? before->accepted : seen->listed);
    for (size_t i = 0; i < json_array_size(names); i++) {
        const char *name = json_string_value(json_array_get(names, i)) ?: "";
        json_t *definition = json_object_get(seen->listed, name);
        if (definition)
            json_object_set(accepted, name, definition);
        else if (json_object_del(accepted, name) != 0)
            return or_null(fail(error, ERROR_NOT_FOUND,
                                "%s has no tool named '%.128s'" NEXT_STEP "`thimble mcp show %s` lists them.",
                                rule->name, name, rule->name));
    }
    return save(servers, rule, accepted, seen, error);
}

Catalog *mcp_servers_accept_if_first(McpServers *servers, const McpRule *rule, const Catalog *seen, GError **error)
{
    return json_object_size(seen->accepted) > 0 ? keep(servers, rule, seen, error)
                                                : mcp_servers_accept(servers, rule, seen, NULL, error);
}

bool mcp_servers_signed_in(McpServers *servers, const char *name, Wait wait, GError **error)
{
    g_autoptr(McpAddress) address = mcp_address_find(servers, name, error);
    g_autoptr(Catalog) seen = address ? mcp_servers_try(servers, address, wait, error) : NULL;
    g_autoptr(Catalog) kept = seen ? mcp_servers_accept_if_first(servers, address->rule, seen, error) : NULL;
    return kept != NULL;
}

McpResult *mcp_servers_call(McpServers *servers, const McpAddress *address, const CatalogTool *tool,
                            const json_t *arguments, Wait wait, GError **error)
{
    double limit_s = (double)rules_number(address->rules, SETTING_mcp_timeout_s);
    return mcp_call_tool(servers->client, &address->server, &tool->tool, arguments, wait_within(wait, limit_s), error);
}
