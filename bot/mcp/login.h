/* One server's OAuth state. Pure. */
#pragma once
#include <stdint.h>

#include "base/secret.h"

/* Any text may be NULL. */
typedef struct {
    char *url;                        /* of the server that it is for */
    char *metadata_url, *asked_scope; /* from the server's last challenge */
    char *trusted_host;               /* beside the server's own, the one host that may have a private address */
    char *issuer, *resource, *token_endpoint;
    char *client_id, *client_secret, *auth_method;
    char *redirect_uri;
    char *scope; /* that was requested */
    char *access_token, *refresh_token;
    char *state, *verifier; /* until the sign-in has finished */
    int64_t expires_ms;     /* of the access token, or of an unfinished sign-in; 0 is never */
    bool is_registered;     /* Thimble registered the client, rather than an admin */
    bool needs_iss;         /* the authorization server promises to name itself in the redirect */
} McpLogin;

void mcp_login_free(McpLogin *login);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(McpLogin, mcp_login_free)

/* Replaces a member with a copy of `value`, which may be NULL. */
void mcp_login_set(char **member, const char *value);

Secret *mcp_login_format(const McpLogin *login);
McpLogin *mcp_login_parse(const char *text, GError **error);

/* Takes the tokens from a token endpoint's answer. A refresh token stays unless the answer has a new one. */
G_GNUC_WARN_UNUSED_RESULT bool mcp_login_accept_tokens(McpLogin *login, const json_t *answer, GError **error);

/* The words of both, each once, or NULL if there are none. Either may be NULL. */
char *mcp_scope_union(const char *first, const char *second);
