#include "bot/store/bases.h"

#include "base/wait.h"
#include "bot/store/sql.h"

ROW_TYPE(base_row, BaseRow, COLUMN(BaseRow, host), COLUMN(BaseRow, agent), COLUMN(BaseRow, repo),
         NULLABLE(BaseRow, name), NULLABLE(BaseRow, key), NULLABLE(BaseRow, mirror), NULLABLE(BaseRow, tip),
         COLUMN(BaseRow, access), COLUMN(BaseRow, size_mb), COLUMN(BaseRow, founded_ms), COLUMN(BaseRow, checked_ms),
         NULLABLE(BaseRow, tried), NULLABLE(BaseRow, problem), NULLABLE(BaseRow, problem_tip),
         COLUMN(BaseRow, updated_ms));

#define WHERE_ID " WHERE host = ? AND agent = ? AND repo = ?"
#define ID_VALUES(id) sql_text((id).host), sql_text((id).agent), sql_text((id).repo)
#define RESET "UPDATE bases SET name = NULL, tried = NULL, problem = NULL, updated_ms = ?"
#define LOST_ACCESS " FROM base_access WHERE host = ? AND agent = ? AND entry NOT IN (SELECT key FROM json_each(?))"

GPtrArray *base_rows(Store *store, const char *host, GError **error)
{
    return store_all(store, &base_row, error, "SELECT * FROM bases WHERE host = ? ORDER BY repo, agent",
                     sql_text(host));
}

bool base_row_find(Store *store, BaseId id, BaseRow **row, GError **error)
{
    return store_one(store, &base_row, row, error, "SELECT * FROM bases" WHERE_ID, ID_VALUES(id));
}

bool base_row_add(Store *store, BaseId id, GError **error)
{
    return store_exec(store, error, "INSERT OR IGNORE INTO bases (host, agent, repo, updated_ms) VALUES (?, ?, ?, ?)",
                      ID_VALUES(id), sql_int(now_ms()));
}

bool base_row_delete(Store *store, BaseId id, GError **error)
{
    return store_exec(store, error, "DELETE FROM bases" WHERE_ID, ID_VALUES(id));
}

bool base_rows_delete(Store *store, const char *host, GError **error)
{
    return store_exec(store, error, "DELETE FROM bases WHERE host = ?", sql_text(host)) &&
           store_exec(store, error, "DELETE FROM base_access WHERE host = ?", sql_text(host));
}

bool base_row_set_built(Store *store, const BaseRow *row, GError **error)
{
    return store_exec(store, error,
                      "UPDATE bases SET name = ?, key = ?, mirror = ?, tip = ?, access = ?, size_mb = ?,"
                      " founded_ms = ?" WHERE_ID,
                      sql_text(row->name), sql_text(row->key), sql_text(row->mirror), sql_text(row->tip),
                      sql_int(row->access), sql_int(row->size_mb), sql_int(row->founded_ms), ID_VALUES(*row));
}

bool base_row_set_checked(Store *store, BaseId id, const char *tried, GError **error)
{
    return store_exec(store, error, "UPDATE bases SET checked_ms = ?, tried = ?" WHERE_ID, sql_int(now_ms()),
                      sql_text(tried), ID_VALUES(id));
}

bool base_row_set_problem(Store *store, BaseId id, const json_t *problem, const char *tip, GError **error)
{
    return store_exec(store, error, "UPDATE bases SET problem = ?, problem_tip = ?, updated_ms = ?" WHERE_ID,
                      sql_json(problem), sql_text(tip), sql_int(now_ms()), ID_VALUES(id));
}

bool base_rows_reset(Store *store, BaseId which, int64_t *count, GError **error)
{
    g_autoptr(GArray) reset = store_ints(store, error,
                                         RESET " WHERE host = coalesce(?, host) AND agent = coalesce(?, agent)"
                                               " AND repo = coalesce(?, repo) RETURNING 1 AS value",
                                         sql_int(now_ms()), ID_VALUES(which));
    if (reset && count)
        *count = reset->len;
    return reset != NULL;
}

bool base_access_lost(Store *store, const char *host, const char *agent, const json_t *entries, int64_t *lost,
                      GError **error)
{
    return store_int(store, lost, error, "SELECT coalesce(min(id), ?) AS value" LOST_ACCESS, sql_int(INT64_MAX),
                     sql_text(host), sql_text(agent), sql_json(entries));
}

static bool drop_lost_access(Store *store, const char *host, const char *agent, const json_t *entries, GError **error)
{
    int64_t lost = 0;
    if (!base_access_lost(store, host, agent, entries, &lost, error))
        return false;
    return lost == INT64_MAX ||
           (store_exec(store, error, RESET " WHERE host = ? AND agent = ? AND access >= ? AND name IS NOT NULL",
                       sql_int(now_ms()), sql_text(host), sql_text(agent), sql_int(lost)) &&
            store_exec(store, error, "DELETE" LOST_ACCESS, sql_text(host), sql_text(agent), sql_json(entries)));
}

bool base_access_record(Store *store, const char *host, const char *agent, const json_t *entries, int64_t *access,
                        GError **error)
{
    g_autoptr(Transaction) transaction = store_begin(store, error);
    return transaction && drop_lost_access(store, host, agent, entries, error) &&
           store_exec(store, error,
                      "INSERT INTO base_access (host, agent, entry) SELECT ?1, ?2, key FROM json_each(?3)"
                      " EXCEPT SELECT host, agent, entry FROM base_access WHERE host = ?1 AND agent = ?2",
                      sql_text(host), sql_text(agent), sql_json(entries)) &&
           store_int(store, access, error, "SELECT max(id) AS value FROM base_access WHERE host = ? AND agent = ?",
                     sql_text(host), sql_text(agent)) &&
           store_commit(transaction, error);
}
