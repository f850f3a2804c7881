/* Signing in to an MCP server with OAuth. Between its two steps the state is in the store, so they may be in different
 * processes. */
#pragma once
#include "bot/mcp/logins.h"

enum { MCP_SIGN_IN_LIFE_S = 15 * 60 };

/* All but the first are optional. */
typedef struct {
    const char *redirect_uri;
    const char *client_id, *client_secret; /* of a client that an admin has registered; they are remembered */
    const char *scope;                     /* instead of the scopes that the server asks for */
    const char *auth_host;                 /* may have a private address; it is remembered */
} McpSignIn;

/* For a server that has answered 401. Fails if it shows no sign of OAuth, so that only a token will do. */
G_GNUC_WARN_UNUSED_RESULT
bool mcp_sign_in_check_offered(McpLogins *logins, const McpServer *server, Wait wait, GError **error);

/* Returns the address for a browser. It replaces a sign-in that was begun earlier. */
char *mcp_sign_in_begin(McpLogins *logins, const McpServer *server, const McpSignIn *asked, Wait wait, GError **error);

/* The address on which the browser ended. Only `server` and `state` are certain to be there. */
typedef struct {
    char *server, *state, *code, *issuer, *error, *error_description;
} McpRedirect;

/* Pure. */
McpRedirect *mcp_redirect_parse(const char *address, GError **error);
void mcp_redirect_free(McpRedirect *redirect);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(McpRedirect, mcp_redirect_free)

/* Works once. ERROR_NOT_FOUND, which changes nothing, means that no sign-in with that state is waiting. */
G_GNUC_WARN_UNUSED_RESULT
bool mcp_sign_in_finish(McpLogins *logins, const McpServer *server, const McpRedirect *redirect, Wait wait,
                        GError **error);
