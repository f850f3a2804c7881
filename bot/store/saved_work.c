#include "bot/store/saved_work.h"

#include "base/json.h"
#include "bot/store/sql.h"

ROW_TYPE(offer_row, Offer, COLUMN(Offer, id), NULLABLE(Offer, host));

bool dirty_disk_find(Store *store, int64_t workspace, bool *is_dirty, GError **error)
{
    return store_exists(store, is_dirty, error, "SELECT 1 FROM dirty_disks WHERE workspace = ?", sql_int(workspace));
}

bool dirty_disk_add(Store *store, int64_t workspace, GError **error)
{
    return store_exec(store, error, "INSERT OR IGNORE INTO dirty_disks VALUES (?)", sql_int(workspace));
}

bool dirty_disk_remove(Store *store, int64_t workspace, GError **error)
{
    return store_exec(store, error, "DELETE FROM dirty_disks WHERE workspace = ?", sql_int(workspace));
}

bool dirty_disks_add_all(Store *store, GError **error)
{
    return store_exec(store, error,
                      "INSERT OR IGNORE INTO dirty_disks SELECT workspace FROM disks WHERE state != 'deleted'");
}

GStrv saved_marks_now(Store *store, const WorkspaceRef *workspace, GError **error)
{
    return store_texts(store, error,
                       "SELECT repo || ' ' || branch || ' ' || (SELECT json_group_array(coalesce(sending, pushed))"
                       " FROM thread_branches b WHERE b.mirror = c.mirror AND b.thread = ?) AS value"
                       " FROM checkouts c WHERE workspace = ?",
                       sql_int(workspace->thread), sql_int(workspace->id));
}

GStrv saved_marks_get(Store *store, int64_t workspace, GError **error)
{
    return store_texts(store, error, "SELECT value FROM saved_work, json_each(marks) WHERE workspace = ?",
                       sql_int(workspace));
}

bool saved_marks_put(Store *store, int64_t workspace, GStrv marks, bool replace, GError **error)
{
    json_auto_t *list = json_array();
    for (; *marks; marks++)
        json_array_append_new(list, json_text(*marks));
    return store_exec(store, error,
                      "INSERT INTO saved_work VALUES (?1, ?2) ON CONFLICT DO UPDATE SET marks = ?2 WHERE ?3",
                      sql_int(workspace), sql_json(list), sql_int(replace));
}

GPtrArray *offers_list(Store *store, int64_t workspace, GError **error)
{
    return store_all(store, &offer_row, error, "SELECT id, host FROM offered_work WHERE workspace = ?",
                     sql_int(workspace));
}

bool offer_add(Store *store, int64_t workspace, const char *id, const char *host, GError **error)
{
    return store_exec(store, error, "INSERT INTO offered_work (workspace, id, host) VALUES (?, ?, ?)",
                      sql_int(workspace), sql_text(id), sql_text(host));
}

bool offer_delete(Store *store, int64_t workspace, const char *id, GError **error)
{
    return store_exec(store, error, "DELETE FROM offered_work WHERE workspace = ? AND id = ?", sql_int(workspace),
                      sql_text(id));
}
