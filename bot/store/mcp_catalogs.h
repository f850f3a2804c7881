/* The tables `mcp_catalogs`, each MCP server's tools, and `mcp_usage`, the running totals of its calls. */
#pragma once
#include "bot/store/store.h"

/* bot/mcp_servers/catalog.h has their forms. */
typedef struct {
    json_t *accepted, *listed, *left_out;
} McpCatalogRow;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(McpCatalogRow, row_free)

/* Sets `*row`, to NULL if there is none. */
G_GNUC_WARN_UNUSED_RESULT bool mcp_catalog_find(Store *store, const char *key, McpCatalogRow **row, GError **error);
G_GNUC_WARN_UNUSED_RESULT
bool mcp_catalog_save(Store *store, const char *key, const McpCatalogRow *row, GError **error);

typedef struct {
    char *server;
    int64_t calls, failures, took_ms;
} McpUsage;

/* Counts one call. A failure is logged. */
void mcp_usage_add(Store *store, const char *server, bool failed, int64_t took_ms);

/* Of McpUsage, the busiest first. */
GPtrArray *mcp_usage_of_month(Store *store, const char *month, GError **error);
