/* What a call of a tool gave. Pure. */
#pragma once
#include <glib.h>
#include <jansson.h>
#include <stdbool.h>

enum { MCP_MAX_IMAGES = 4 };

typedef struct {
    /* Its text blocks and embedded texts, in order, with a line in brackets for each link, picture and other thing that
     * is not text. If there is no text, its structured content as JSON. It may be megabytes long. */
    GString *text;
    GPtrArray *images; /* of GBytes: the first MCP_MAX_IMAGES pictures, decoded from base64 and not yet checked */
    bool is_error;     /* the tool says that it failed */
} McpResult;

McpResult *mcp_result_parse(const json_t *given, GError **error);
void mcp_result_free(McpResult *result);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(McpResult, mcp_result_free)
