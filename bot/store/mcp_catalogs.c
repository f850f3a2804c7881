#include "bot/store/mcp_catalogs.h"

#include "base/log.h"
#include "bot/store/sql.h"

ROW_TYPE(catalog_row, McpCatalogRow, COLUMN(McpCatalogRow, accepted), COLUMN(McpCatalogRow, listed),
         COLUMN(McpCatalogRow, left_out));
ROW_TYPE(usage_row, McpUsage, COLUMN(McpUsage, server), COLUMN(McpUsage, calls), COLUMN(McpUsage, failures),
         COLUMN(McpUsage, took_ms));

bool mcp_catalog_find(Store *store, const char *key, McpCatalogRow **row, GError **error)
{
    return store_one(store, &catalog_row, row, error, "SELECT * FROM mcp_catalogs WHERE key = ?", sql_text(key));
}

bool mcp_catalog_save(Store *store, const char *key, const McpCatalogRow *row, GError **error)
{
    return store_exec(store, error, "REPLACE INTO mcp_catalogs VALUES (?, ?, ?, ?)", sql_text(key),
                      sql_json(row->accepted), sql_json(row->listed), sql_json(row->left_out));
}

void mcp_usage_add(Store *store, const char *server, bool failed, int64_t took_ms)
{
    DEFER_FLUSH();
    g_autoptr(GError) error = NULL;
    if (!store_exec(store, &error,
                    "INSERT INTO mcp_usage VALUES (strftime('%Y-%m', ?1 / 1000, 'unixepoch'), ?2, 1, ?3, ?4)"
                    " ON CONFLICT DO UPDATE SET calls = calls + 1, failures = failures + ?3, took_ms = took_ms + ?4",
                    sql_int(now_ms()), sql_text(server), sql_int(failed), sql_int(took_ms)))
        log_warn("counting a call of the MCP server %s: %s", server, error->message);
}

GPtrArray *mcp_usage_of_month(Store *store, const char *month, GError **error)
{
    return store_all(store, &usage_row, error, "SELECT * FROM mcp_usage WHERE month = ? ORDER BY calls DESC",
                     sql_text(month));
}
