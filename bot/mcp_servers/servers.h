/* The MCP servers of the rules: their secrets, their catalogs, and asking them. Any thread may use it, and none waits
 * for a server that another is asking. */
#pragma once
#include "bot/config/mcp_rules.h"
#include "bot/mcp/client.h"
#include "bot/mcp_servers/catalog.h"
#include "bot/policy/policy.h"
#include "bot/repos/repos.h"

typedef struct McpServers McpServers;

/* Also has the servers' tokens masked from now on. */
McpServers *mcp_servers_new(Store *store, Config *config, Repos *repos, McpClient *client);
void mcp_servers_free(McpServers *servers);

/* A server with all that it takes to reach it. */
typedef struct {
    McpServer server;
    const McpRule *rule;
    Rules *rules;
    json_t *secrets; /* {"token"?, "variables"?: {NAME: VALUE}, "files"?: {NAME: TEXT}} */
} McpAddress;

/* Under the rules in force, with its saved secrets. */
McpAddress *mcp_address_find(McpServers *servers, const char *name, GError **error);
/* Under rules that are not saved yet. Each member of `given` takes the place of the saved one. */
McpAddress *mcp_address_propose(McpServers *servers, Rules *rules, const char *name, json_t *given, GError **error);
void mcp_address_free(McpAddress *address);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(McpAddress, mcp_address_free)

G_GNUC_WARN_UNUSED_RESULT bool mcp_address_save(McpServers *servers, const McpAddress *address, GError **error);

/* For a server that has left that address: deletes its secrets, and ends its session. Its catalog stays, for an undo.
 */
G_GNUC_WARN_UNUSED_RESULT bool mcp_servers_forget(McpServers *servers, const McpRule *rule, GError **error);

/* What is known, without asking the server. It is empty for one that has never been asked. */
Catalog *mcp_servers_catalog(McpServers *servers, const McpRule *rule, GError **error);

/* Asks the server what it lists now, and keeps nothing. */
Catalog *mcp_servers_try(McpServers *servers, const McpAddress *address, Wait wait, GError **error);

/* The same, and keeps the answer. A tool that has begun to wait for an admin goes into the history. */
Catalog *mcp_servers_check(McpServers *servers, const McpAddress *address, Wait wait, GError **error);

/* Accepts tools as `seen` lists them: those in `names`, or with NULL all. Returns the new catalog. */
Catalog *mcp_servers_accept(McpServers *servers, const McpRule *rule, const Catalog *seen, const json_t *names,
                            GError **error);

/* For when an admin gives a server new credentials, which says nothing about its tools. They are accepted only if none
 * has been yet. Otherwise what has changed waits. */
Catalog *mcp_servers_accept_if_first(McpServers *servers, const McpRule *rule, const Catalog *seen, GError **error);

/* For after an admin's sign-in: asks the server, and does that. */
G_GNUC_WARN_UNUSED_RESULT bool mcp_servers_signed_in(McpServers *servers, const char *name, Wait wait, GError **error);

static inline McpFacts mcp_facts_of(const McpRule *rule, const CatalogTool *tool)
{
    return (McpFacts){rule->name, tool->tool.name, tool->tool.read_only, tool->state == TOOL_READY};
}

/* One call, within mcp_timeout_s. It asks nobody's permission. */
McpResult *mcp_servers_call(McpServers *servers, const McpAddress *address, const CatalogTool *tool,
                            const json_t *arguments, Wait wait, GError **error);
