/* One server's tools: as an admin accepted them, beside what the server last listed. A Catalog never changes. Pure.
 *
 * A list is {NAME: {"description", "input_schema", "read_only"}}, by the server's own names. */
#pragma once
#include <stdatomic.h>

#include "bot/mcp/tool.h"

/* Between the server's name and the tool's, in the name that the model uses. */
#define MCP_SEPARATOR "__"

typedef enum {
    TOOL_READY,
    TOOL_NEW,     /* these two wait for an admin */
    TOOL_CHANGED, /* in its description, its schema or its read-only mark */
    TOOL_GONE,    /* accepted, and no longer listed */
} ToolState;

extern const char *const tool_state_names[];

typedef struct {
    McpTool tool; /* as last listed, or if it is gone as accepted; its members are borrowed */
    char *model_name;
    ToolState state;
    json_t *offer; /* if it is ready: {"name", "description", "parameters"} for the model */
    size_t offer_bytes;
} CatalogTool;

typedef struct {
    atomic_int references;
    json_t *accepted, *listed;
    json_t *left_out; /* ["NAME: the reason"] */
    GArray *tools;    /* of CatalogTool */
} Catalog;

/* Keeps references to the three. */
Catalog *catalog_new(const char *server, json_t *accepted, json_t *listed, json_t *left_out);
Catalog *catalog_ref(Catalog *catalog);
void catalog_unref(Catalog *catalog);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Catalog, catalog_unref)

static inline const CatalogTool *catalog_at(const Catalog *catalog, size_t index)
{
    return &g_array_index(catalog->tools, CatalogTool, index);
}

/* By SERVER__TOOL, with the model's name for the tool or the server's own. NULL if there is none. */
const CatalogTool *catalog_find(const Catalog *catalog, const char *full_name);

size_t catalog_count(const Catalog *catalog, ToolState state);

static inline size_t catalog_count_waiting(const Catalog *catalog)
{
    return catalog_count(catalog, TOOL_NEW) + catalog_count(catalog, TOOL_CHANGED);
}

/* Of a list or of one of its definitions, whatever the order of their members. */
char *catalog_digest(const json_t *value);

/* The server's answer as a list. Appends to `left_out` the tools that no model could be given. */
json_t *catalog_list_from(const char *server, const McpTools *answer, json_t *left_out);

/* SERVER__TOOL, if every model API takes that. Otherwise it is cleaned and cut, and ends in a digest of the tool's own
 * name, so that a name in a thread's prompt never comes to stand for another tool. */
char *catalog_model_name(const char *server, const char *tool);
