#include "bot/store/disks.h"

#include "base/wait.h"
#include "bot/store/sql.h"

static const char *const states[] = {
    [DISK_AWAKE] = "awake", [DISK_ASLEEP] = "asleep", [DISK_DELETED] = "deleted", NULL};

ROW_TYPE(disk_row, Disk, COLUMN(Disk, workspace), ENUM_COLUMN(Disk, state, states), COLUMN(Disk, host),
         COLUMN(Disk, name), NULLABLE(Disk, borrow), NULLABLE(Disk, notice), COLUMN(Disk, inspected),
         COLUMN(Disk, is_guess), NULLABLE(Disk, guessed_under), COLUMN(Disk, used_ms), COLUMN(Disk, retry_ms),
         COLUMN(Disk, told_ms));

#define SELECT_DISK "SELECT *, disk AS name, news AS notice, guessed_under IS NOT NULL AS is_guess FROM disks"

bool disk_get(Store *store, int64_t workspace, Disk **disk, GError **error)
{
    return store_one(store, &disk_row, disk, error, SELECT_DISK " WHERE workspace = ?", sql_int(workspace));
}

GPtrArray *disks_of_threads(Store *store, GError **error)
{
    return store_all(store, &disk_row, error,
                     SELECT_DISK
                     " WHERE state != 'deleted'"
                     " AND (SELECT owner FROM workspaces WHERE id = workspace) = 'thread' ORDER BY used_ms");
}

GPtrArray *disks_on_host(Store *store, const char *host, GError **error)
{
    return store_all(store, &disk_row, error, SELECT_DISK " WHERE host = ? AND state != 'deleted' ORDER BY used_ms",
                     sql_text(host));
}

GPtrArray *disks_unused_since(Store *store, int64_t since_ms, GError **error)
{
    return store_all(store, &disk_row, error,
                     SELECT_DISK " WHERE state != 'deleted' AND used_ms <= ? AND retry_ms <= ? ORDER BY used_ms",
                     sql_int(since_ms), sql_int(now_ms()));
}

bool disks_next_due(Store *store, int64_t keep_ms, int64_t now, int64_t *due_ms, GError **error)
{
    return store_int(store, due_ms, error,
                     "SELECT min(due) AS value FROM ("
                     "SELECT min(used_ms) + ?1 AS due FROM disks WHERE state != 'deleted' AND used_ms > ?2 - ?1"
                     " UNION ALL SELECT min(retry_ms) FROM disks WHERE state != 'deleted' AND retry_ms > ?2"
                     " UNION ALL SELECT min(retry_ms) FROM stranded_disks WHERE retry_ms > ?2)",
                     sql_int(keep_ms), sql_int(now));
}

bool disk_name_is_taken(Store *store, int64_t workspace, const char *name, bool *taken, GError **error)
{
    return store_exists(store, taken, error,
                        "SELECT 1 FROM stranded_disks WHERE disk = ?"
                        " UNION ALL SELECT 1 FROM disks WHERE workspace = ? AND state != 'deleted'",
                        sql_text(name), sql_int(workspace));
}

bool disk_put(Store *store, const Disk *disk, GError **error)
{
    return store_exec(store, error,
                      "INSERT OR REPLACE INTO disks"
                      " (workspace, state, host, disk, borrow, news, inspected, guessed_under, used_ms)"
                      " VALUES (?, ?, ?, ?, ?, ?, ?, iif(?, ?, NULL), ?)",
                      sql_int(disk->workspace), sql_text(states[disk->state]), sql_text(disk->host),
                      sql_text(disk->name), sql_text(disk->borrow), sql_text(disk->notice), sql_int(disk->inspected),
                      sql_int(disk->is_guess), sql_int(disk->guessed_under), sql_int(now_ms()));
}

bool disk_set_asleep(Store *store, int64_t workspace, bool inspected, const char *notice, GError **error)
{
    return store_exec(store, error,
                      "UPDATE disks SET state = 'asleep', inspected = ?, news = ?, used_ms = ?"
                      " WHERE workspace = ? AND state = 'awake'",
                      sql_int(inspected), sql_text(notice), sql_int(now_ms()), sql_int(workspace));
}

#define SET_DELETED "UPDATE disks SET state = 'deleted', borrow = NULL, guessed_under = NULL, news = ?"

bool disk_set_deleted(Store *store, int64_t workspace, const char *notice, GError **error)
{
    return store_exec(store, error, SET_DELETED " WHERE workspace = ?", sql_text(notice), sql_int(workspace));
}

bool disk_set_notice(Store *store, int64_t workspace, const char *notice, GError **error)
{
    return store_exec(store, error, "UPDATE disks SET news = ? WHERE workspace = ?", sql_text(notice),
                      sql_int(workspace));
}

bool disk_set_told(Store *store, Disk *disk, bool *is_current, GError **error)
{
    int64_t told_ms = MAX(now_ms(), disk->used_ms);
    bool set = store_exists(store, is_current, error,
                            "UPDATE disks SET told_ms = ? WHERE workspace = ? AND state = 'asleep' AND used_ms = ?"
                            " AND told_ms < used_ms RETURNING 1",
                            sql_int(told_ms), sql_int(disk->workspace), sql_int(disk->used_ms));
    if (set && *is_current)
        disk->told_ms = told_ms;
    return set;
}

bool disk_set_retry(Store *store, int64_t workspace, int64_t retry_ms, GError **error)
{
    return store_exec(store, error, "UPDATE disks SET retry_ms = ? WHERE workspace = ?", sql_int(retry_ms),
                      sql_int(workspace));
}

bool disk_delete_row(Store *store, int64_t workspace, GError **error)
{
    return store_exec(store, error, "DELETE FROM disks WHERE workspace = ?", sql_int(workspace));
}

bool disks_set_all_asleep(Store *store, GError **error)
{
    return store_exec(store, error, "UPDATE disks SET state = 'asleep', used_ms = ? WHERE state = 'awake'",
                      sql_int(now_ms()));
}

bool disks_touch_awake(Store *store, const char *host, GError **error)
{
    return store_exec(store, error, "UPDATE disks SET used_ms = ? WHERE state = 'awake' AND host = ?",
                      sql_int(now_ms()), sql_text(host));
}

bool disks_clear_retries(Store *store, const char *host, GError **error)
{
    return store_exec(store, error, "UPDATE disks SET retry_ms = 0 WHERE host = ? AND state != 'deleted'",
                      sql_text(host));
}

GStrv disks_reset_after_restore(Store *store, const char *const *present, const char *notice, GError **error)
{
    json_auto_t *names = json_array();
    for (const char *const *name = present; *name; name++)
        json_array_append_new(names, json_string(*name));
    bool reset =
        store_exec(store, error,
                   SET_DELETED " WHERE state != 'deleted' AND host = '" LOCAL_HOST "'"
                               " AND disk NOT IN (SELECT value FROM json_each(?))",
                   sql_text(notice), sql_json(names)) &&
        store_exec(store, error,
                   "UPDATE disks SET inspected = 0, guessed_under = NULL, used_ms = ? WHERE state != 'deleted'",
                   sql_int(now_ms())) &&
        store_exec(store, error,
                   "UPDATE stranded_disks SET may_hold_work = 1"
                   " WHERE workspace IN (SELECT id FROM workspaces WHERE owner = 'thread')");
    if (!reset)
        return NULL;
    return store_texts(store, error,
                       "SELECT disk AS value FROM disks WHERE state != 'deleted' AND host = '" LOCAL_HOST "'");
}

ROW_TYPE(stranded_row, StrandedDisk, COLUMN(StrandedDisk, host), COLUMN(StrandedDisk, name),
         NULLABLE(StrandedDisk, workspace), NULLABLE(StrandedDisk, thread), COLUMN(StrandedDisk, may_hold_work),
         COLUMN(StrandedDisk, retry_ms));

bool stranded_disk_get(Store *store, const char *name, StrandedDisk **disk, GError **error)
{
    return store_one(store, &stranded_row, disk, error,
                     "SELECT *, disk AS name, (SELECT threads.id FROM workspaces JOIN threads"
                     " ON threads.workspace = workspaces.name WHERE workspaces.id = stranded_disks.workspace) AS thread"
                     " FROM stranded_disks WHERE disk = ?",
                     sql_text(name));
}

GStrv stranded_disks_due(Store *store, const char *host, GError **error)
{
    return store_texts(store, error, "SELECT disk AS value FROM stranded_disks WHERE host = ? AND retry_ms <= ?",
                       sql_text(host), sql_int(now_ms()));
}

bool stranded_disk_add(Store *store, const char *name, const char *host, int64_t workspace, bool may_hold_work,
                       GError **error)
{
    return store_exec(store, error,
                      "INSERT INTO stranded_disks (disk, host, workspace, may_hold_work) VALUES (?1, ?2, ?3, ?4)"
                      " ON CONFLICT DO UPDATE SET may_hold_work = max(may_hold_work, ?4), retry_ms = 0",
                      sql_text(name), sql_text(host), sql_int(workspace), sql_int(may_hold_work));
}

bool stranded_disk_set_recovered(Store *store, const char *name, GError **error)
{
    return store_exec(store, error, "UPDATE stranded_disks SET may_hold_work = 0 WHERE disk = ?", sql_text(name));
}

bool stranded_disk_set_retry(Store *store, const char *name, int64_t retry_ms, GError **error)
{
    return store_exec(store, error, "UPDATE stranded_disks SET retry_ms = ? WHERE disk = ?", sql_int(retry_ms),
                      sql_text(name));
}

bool stranded_disk_delete(Store *store, const char *name, GError **error)
{
    return store_exec(store, error, "DELETE FROM stranded_disks WHERE disk = ?", sql_text(name));
}

bool scratch_starts_add(Store *store, int64_t thread, int64_t *starts, GError **error)
{
    return store_int(store, starts, error,
                     "INSERT INTO scratch_sandboxes (thread, starts) VALUES (?, 1)"
                     " ON CONFLICT DO UPDATE SET starts = starts + 1 RETURNING starts AS value",
                     sql_int(thread));
}
