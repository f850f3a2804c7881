/* The HTTP headers that repeat parts of a call, and the header with which a server asks for a token. Pure. */
#pragma once
#include <glib.h>
#include <jansson.h>
#include <stdbool.h>

/* Whether it has 1 to `most` characters, all ASCII and none of them a space or a control. */
bool mcp_is_visible_ascii(const char *text, size_t most);

/* A line for HttpRequest.headers. A value that a header cannot carry as it is goes in base64. */
char *mcp_header_line(const char *name, const char *value);

/* Why the schema's x-mcp-header marks cannot be obeyed, or NULL. */
const char *mcp_param_headers_problem(const json_t *schema);

/* Adds a line for each marked argument that has a value. */
void mcp_param_headers_add(GStrvBuilder *lines, const json_t *schema, const json_t *arguments);

/* A parameter of the Bearer challenge in a WWW-Authenticate header, which may be NULL; or NULL. */
char *mcp_challenge_get(const char *header, const char *name);
