/* MCP servers in the rules. Their secrets and their tools are kept in the store, under mcp_rule_key. */
#pragma once
#include "bot/config/rules.h"

#define MCP_KEY_PREFIX "mcp:"

/* In the name of a tool, the first two underscores in a row end the server's name. */
#define MCP_NAME_FORM "(?=.{1,32}$)[a-z0-9]+([-_][a-z0-9]+)*"
#define MCP_NAME_WORDS \
    "a name of up to 32 lower-case letters and digits, with single hyphens or underscores between them"

/* Everything in it is borrowed from the document. */
typedef struct {
    const char *name;
    const char *url, *command; /* exactly one of them is set */
    json_t *hosts;             /* what a command's sandbox may reach, in the form of the rules' "hosts" */
    json_t *allow;             /* [TOOL], the server's own names for those that need no click */
} McpRule;

static inline const McpRule *mcp_rule_at(const Rules *rules, size_t index)
{
    return &g_array_index(rules->mcp_servers, McpRule, index);
}

/* NULL if there is none. */
const McpRule *mcp_rule_find(const Rules *rules, const char *name);

/* Fails with ERROR_NOT_FOUND if there is none. */
const McpRule *mcp_rule_get(const Rules *rules, const char *name, GError **error);

bool mcp_rule_is_for(const Rules *rules, const McpRule *server, const char *agent);

/* What the shape of the document cannot say. */
bool mcp_rule_check(const McpRule *server, GError **error);

/* Stands for the name and the address together, so that a server at another address inherits nothing. */
char *mcp_rule_key(const McpRule *server);

/* RulesEdits. {"name", "url" or "command", "hosts"?, "internal"?, "address"?, "allow"?, "agent"?}: one that exists is
 * replaced, and without "agent" it is the default agent's. */
bool edit_add_mcp_server(json_t *rules, const void *args, GError **error);
/* {"name", "allow"?, "agent"?}: each replaces a whole list. */
bool edit_set_mcp_server(json_t *rules, const void *args, GError **error);
/* {"name"} */
bool edit_remove_mcp_server(json_t *rules, const void *args, GError **error);
