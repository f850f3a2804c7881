#include "bot/config/mcp_rules.h"

#include <string.h>

#include "base/error_field.h"
#include "base/json.h"
#include "base/regex.h"
#include "base/token.h"
#include "bot/config/edits.h"

enum { MAX_SERVERS = 100, KEY_DIGITS = 32 };

const McpRule *mcp_rule_find(const Rules *rules, const char *name)
{
    for (guint i = 0; i < rules->mcp_servers->len; i++)
        if (g_str_equal(mcp_rule_at(rules, i)->name, name))
            return mcp_rule_at(rules, i);
    return NULL;
}

static bool fail_unknown(const char *name, GError **error)
{
    return fail(error, ERROR_NOT_FOUND, "no MCP server is named '%.64s'" NEXT_STEP "`thimble mcp list` shows them.",
                name);
}

const McpRule *mcp_rule_get(const Rules *rules, const char *name, GError **error)
{
    return mcp_rule_find(rules, name) ?: or_null(fail_unknown(name, error));
}

bool mcp_rule_is_for(const Rules *rules, const McpRule *server, const char *agent)
{
    const AgentRules *holder = rules_agent(rules, agent);
    return holder && g_strv_contains((const char *const *)holder->mcp_servers, server->name);
}

static bool check_url(const McpRule *server, GError **error)
{
    g_autoptr(Url) url = url_parse_safe(server->url, error);
    if (!url)
        return false;
    if (!g_str_has_prefix(url->scheme, "http"))
        return fail(error, ERROR_INVALID, "the URL must begin with https://");
    if (url->has_login)
        return fail(error, ERROR_INVALID, "the URL holds a login" NEXT_STEP "Give the token with --token-stdin.");
    return json_array_size(server->hosts) == 0 ||
           fail(error, ERROR_INVALID, "only a server that runs from a command has hosts of its own");
}

/* The rules are exported and kept in versions. */
static bool check_has_no_token(const char *address, GError **error)
{
    Token token;
    return !token_next(&(TokenScan){.data = address, .size = strlen(address)}, &token) ||
           fail(error, ERROR_INVALID,
                "it holds what looks like %s, which the rules would keep in clear" NEXT_STEP
                "Give that with --token-stdin, or to a command with --variables-stdin.",
                token.kind);
}

bool mcp_rule_check(const McpRule *server, GError **error)
{
    if (!server->url == !server->command)
        return fail(error, ERROR_INVALID,
                    "a server needs either a URL or a command" NEXT_STEP "Give --url or --command.");
    return ((!server->url || check_url(server, error)) && check_has_no_token(server->url ?: server->command, error)) ||
           fail_field(error, server->url ? "url" : "command");
}

char *mcp_rule_key(const McpRule *server)
{
    g_autofree char *address = g_strconcat(server->url ? "url " : "command ", server->url ?: server->command, NULL);
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, address, -1);
    return g_strdup_printf(MCP_KEY_PREFIX "%s %.*s", server->name, KEY_DIGITS, digest);
}

/* Gives the server to exactly those agents. */
static bool set_holders(json_t *rules, const char *name, const json_t *holders, GError **error)
{
    json_t *agents = json_object_get(rules, "agents"), *agent = NULL;
    if (!json_is_array(holders))
        return fail(error, ERROR_INVALID, "agent must be a list of names");
    for (size_t i = 0; i < json_array_size(holders); i++) {
        const char *holder = json_string_value(json_array_get(holders, i)) ?: "";
        if (!json_object_get(agents, holder))
            return fail(error, ERROR_NOT_FOUND, "no agent is named '%.64s'", holder) || fail_field(error, "agent");
    }
    const char *agent_name = NULL;
    json_object_foreach (agents, agent_name, agent) {
        json_auto_t *held = json_incref(json_object_get(agent, "mcp_servers")) ?: json_array();
        edit_membership(held, name, json_array_has_text(holders, agent_name));
        if (json_array_size(held) > 0)
            json_object_set(agent, "mcp_servers", held);
        else
            json_object_del(agent, "mcp_servers");
    }
    return true;
}

bool edit_set_mcp_server(json_t *rules, const void *args, GError **error)
{
    const char *name = json_get_text(args, "name", "");
    json_t *record = json_object_get(json_object_get(rules, "mcp_servers"), name);
    if (!record)
        return fail_unknown(name, error);
    if (json_object_get(args, "allow"))
        json_object_set_new(record, "allow", edit_read_list(json_object_get(args, "allow")));
    json_auto_t *holders = edit_read_list(json_object_get(args, "agent"));
    return !holders || set_holders(rules, name, holders, error);
}

static bool add_hosts(json_t *record, const json_t *args, GError **error)
{
    json_auto_t *hosts = edit_read_list(json_object_get(args, "hosts"));
    if (hosts && !json_is_array(hosts))
        return fail(error, ERROR_INVALID, "hosts must be a list");
    for (size_t i = 0; i < json_array_size(hosts); i++) {
        json_auto_t *host = json_pack("{s:O, s:O*, s:O*}", "host", json_array_get(hosts, i), "internal",
                                      json_object_get(args, "internal"), "address", json_object_get(args, "address"));
        if (!edit_allow_host(record, host, error))
            return fail_field(error, "hosts");
    }
    return true;
}

bool edit_add_mcp_server(json_t *rules, const void *args, GError **error)
{
    const char *name = json_require_text(args, "name", error);
    if (!name)
        return false;
    if (!g_regex_match(REGEX("\\A" MCP_NAME_FORM "\\z", 0), name, 0, NULL))
        return fail(error, ERROR_INVALID, "a server needs " MCP_NAME_WORDS) || fail_field(error, "name");
    json_t *servers = json_ensure_object(rules, "mcp_servers");
    /* Replacing a token must not hand another agent's server to the default one. */
    bool keeps_agents = json_object_get(servers, name) != NULL;
    json_t *record = json_pack("{s:O*, s:O*, s:[]}", "url", json_object_get(args, "url"), "command",
                               json_object_get(args, "command"), "hosts");
    json_object_set_new(servers, name, record);
    if (json_object_size(servers) > MAX_SERVERS)
        return fail(error, ERROR_LIMIT_REACHED, "there are %d MCP servers already" NEXT_STEP "Remove one first.",
                    MAX_SERVERS);
    json_auto_t *by_default = json_pack("[s]", DEFAULT_AGENT);
    return add_hosts(record, args, error) && (keeps_agents || set_holders(rules, name, by_default, error)) &&
           edit_set_mcp_server(rules, args, error);
}

bool edit_remove_mcp_server(json_t *rules, const void *args, GError **error)
{
    const char *name = json_get_text(args, "name", "");
    json_auto_t *nobody = json_array();
    return (json_object_del(json_object_get(rules, "mcp_servers"), name) == 0 || fail_unknown(name, error)) &&
           set_holders(rules, name, nobody, error);
}
