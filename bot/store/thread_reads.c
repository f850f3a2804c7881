#include "bot/store/thread_reads.h"

#include "base/wait.h"
#include "bot/store/sql.h"

ROW_TYPE(read_row, ThreadRead, COLUMN(ThreadRead, mirror), COLUMN(ThreadRead, repo));

bool thread_read_add(Store *store, int64_t thread, const char *mirror, const char *repo, GError **error)
{
    DEFER_FLUSH();
    bool known = false;
    return store_exists(store, &known, error,
                        "SELECT 1 FROM thread_reads WHERE thread = ? AND mirror = ? AND in_conversation",
                        sql_int(thread), sql_text(mirror)) &&
           (known || store_exec(store, error, "REPLACE INTO thread_reads (thread, mirror, repo) VALUES (?, ?, ?)",
                                sql_int(thread), sql_text(mirror), sql_text(repo)));
}

bool thread_reads_add_mcp(Store *store, int64_t thread, GError **error)
{
    DEFER_FLUSH();
    return store_exec(store, error, "INSERT OR IGNORE INTO mcp_readers VALUES (?)", sql_int(thread));
}

bool thread_reads_in_conversation(Store *store, int64_t thread, bool *found, GError **error)
{
    return store_exists(store, found, error,
                        "SELECT 1 FROM thread_reads WHERE thread = ?1 AND in_conversation"
                        " UNION ALL SELECT 1 FROM mcp_readers WHERE thread = ?1",
                        sql_int(thread));
}

GPtrArray *thread_reads_list(Store *store, int64_t thread, GError **error)
{
    return store_all(store, &read_row, error, "SELECT * FROM thread_reads WHERE thread = ?", sql_int(thread));
}

bool thread_reads_leave_conversation(Store *store, int64_t thread, GError **error)
{
    return store_exec(store, error, "UPDATE thread_reads SET in_conversation = 0 WHERE thread = ?", sql_int(thread)) &&
           store_exec(store, error, "DELETE FROM mcp_readers WHERE thread = ?", sql_int(thread)) &&
           store_exec(store, error,
                      "UPDATE messages SET state = 'read' WHERE thread = ? AND state != 'read' AND kind = 'note'",
                      sql_int(thread));
}

bool base_read_add(Store *store, int64_t builder, const char *mirror, const char *repo, GError **error)
{
    DEFER_FLUSH();
    return store_exec(store, error,
                      "REPLACE INTO base_reads SELECT w.agent, c.repo, ?2, ?3, ?4 FROM workspaces w"
                      " JOIN checkouts c ON c.workspace = w.id WHERE w.id = ?1 AND c.mirror != ?2",
                      sql_int(builder), sql_text(mirror), sql_text(repo), sql_int(now_ms()));
}

GPtrArray *base_reads_list(Store *store, const char *agent, const char *repo, GError **error)
{
    return store_all(store, &read_row, error,
                     "SELECT mirror, repo FROM base_reads WHERE agent = ?1 AND base = ?2 AND at_ms >="
                     " (SELECT min(founded_ms) FROM bases WHERE agent = ?1 AND repo = ?2 AND name IS NOT NULL)",
                     sql_text(agent), sql_text(repo));
}
