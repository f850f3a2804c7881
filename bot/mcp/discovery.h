/* Finding the authorization server of an MCP server. */
#pragma once
#include "base/wait.h"
#include "bot/mcp/login.h"

typedef struct {
    json_t *of_resource, *of_issuer; /* the documents, from which the rest is borrowed; the first may be NULL */
    const char *resource;
    const char *issuer, *authorization_endpoint, *token_endpoint;
    const char *registration_endpoint;   /* optional */
    const json_t *scopes, *auth_methods; /* optional arrays: the resource's scopes, and the token endpoint's methods */
    bool offers_offline_access, sends_iss;
} McpDiscovery;

void mcp_discovery_clear(McpDiscovery *found);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(McpDiscovery, mcp_discovery_clear)

/* From the login's `url` and `metadata_url`. */
G_GNUC_WARN_UNUSED_RESULT bool mcp_discover(const McpLogin *login, McpDiscovery *found, Wait wait, GError **error);

/* The rest is pure. */

/* Whether a token for `resource` is one for the server at `url`. */
bool mcp_resource_covers(const char *resource, const char *url);

/* Fills in what `of_issuer` says, which must be about the issuer `expected`. */
G_GNUC_WARN_UNUSED_RESULT bool mcp_discovery_read(McpDiscovery *found, const char *expected, GError **error);
