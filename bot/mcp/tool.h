/* A server's tools, as tools/list describes them. Pure. */
#pragma once
#include <glib.h>
#include <jansson.h>
#include <stdbool.h>

enum {
    MCP_MAX_TOOLS = 1000,
    MCP_MAX_NAME = 128,
    MCP_MAX_DESCRIPTION = 8192, /* a longer one is cut */
    MCP_MAX_SCHEMA = 65536,
};

typedef struct {
    char *name;           /* 1 to MCP_MAX_NAME printable ASCII characters, without spaces; unique */
    char *description;    /* empty if it has none */
    json_t *input_schema; /* an object, as the server sent it */
    bool read_only;       /* the server's own claim */
} McpTool;

typedef struct {
    GPtrArray *tools;    /* of McpTool, in the server's order */
    GPtrArray *left_out; /* of text, "NAME: the reason", for each tool that cannot be used */
} McpTools;

McpTools *mcp_tools_new(void);
void mcp_tools_free(McpTools *list);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(McpTools, mcp_tools_free)

/* Adds one result of tools/list. Sets `*cursor` to the next page's, which it borrows from `page`, or to NULL. */
G_GNUC_WARN_UNUSED_RESULT
bool mcp_tools_add_page(McpTools *list, const json_t *page, const char **cursor, GError **error);
