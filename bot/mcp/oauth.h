/* Requests to the addresses that an MCP server names for signing in. */
#pragma once
#include "base/http/http.h"
#include "bot/mcp/login.h"

/* Whether the admin named the host: it is the server's own, or the login's trusted one. Others must be public. Pure. */
bool oauth_host_is_named(const McpLogin *login, const char *host);

/* Fails with ERROR_HOST_NOT_ALLOWED unless `text`, an address of the host, is public. Pure. */
bool oauth_check_public(const char *host, const char *text, GError **error);

/* A GET, or a POST of JSON if there is a `body`. Any status is a success. */
HttpResponse *oauth_fetch(const McpLogin *login, const char *url, const json_t *body, Wait wait, GError **error);

/* Asks the token endpoint, with `fields` (names and values in turn, then NULL), and puts its tokens in the login. A
 * refusal of the grant or the client is ERROR_BAD_CREDENTIALS. */
G_GNUC_WARN_UNUSED_RESULT bool oauth_get_tokens(McpLogin *login, const char *const *fields, Wait wait, GError **error);

/* Appends NAME=VALUE to a form or a query, unless the value is NULL. */
void oauth_form_add(GString *form, const char *name, const char *value);

/* An OAuth error's code and description, either of which may be NULL, as a masked line. */
char *oauth_describe_error(const char *code, const char *description);
