/* What OAuth has given Thimble for each server, kept as a secret, and the tokens that requests carry. */
#pragma once
#include "base/keyed_lock.h"
#include "bot/mcp/login.h"
#include "bot/mcp/server.h"
#include "bot/store/store.h"

/* Ends a format, and takes the server's name. */
#define MCP_SIGN_IN_STEP NEXT_STEP "An admin can sign in with `thimble mcp login %s`."

typedef struct McpLogins McpLogins;

McpLogins *mcp_logins_new(Store *store);
void mcp_logins_free(McpLogins *logins);

/* Sets `*token` to the server's access token, or to NULL if nobody has signed in or the sign-in is over. It is
 * refreshed first if it has expired, or if it is `refused`, which may be NULL. Of threads that ask at once, one
 * refreshes. */
G_GNUC_WARN_UNUSED_RESULT
bool mcp_login_token(McpLogins *logins, const McpServer *server, const char *refused, Secret **token, Wait wait,
                     GError **error);

/* Keeps what the next sign-in needs from a WWW-Authenticate header, which may be NULL. */
G_GNUC_WARN_UNUSED_RESULT
bool mcp_login_note_challenge(McpLogins *logins, const McpServer *server, const char *header, Wait wait,
                              GError **error);

G_GNUC_WARN_UNUSED_RESULT bool mcp_login_forget(McpLogins *logins, const char *name, GError **error);

/* A sign-in that has begun is kept apart, so the one in use works until the new one has finished. */
typedef enum { LOGIN_IN_USE, LOGIN_BEGUN } McpLoginStage;

/* To be held from reading a server's login to writing it. */
HeldKey *mcp_login_lock(McpLogins *logins, const char *name, Wait wait, GError **error);

/* An empty one if there is none, or if it was made for another address. */
McpLogin *mcp_login_read(McpLogins *logins, McpLoginStage stage, const McpServer *server, GError **error);

/* NULL removes it. */
G_GNUC_WARN_UNUSED_RESULT
bool mcp_login_write(McpLogins *logins, McpLoginStage stage, const char *name, const McpLogin *login, GError **error);
