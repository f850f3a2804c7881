#include "admin/backup/settle.h"

#include "base/error.h"
#include "base/json.h"
#include "base/text.h"
#include "base/wait.h"
#include "bot/chat/slack/catchup.h"
#include "bot/conversation/thread.h"
#include "bot/policy/authorize.h"
#include "bot/store/history.h"
#include "bot/store/slack_restore.h"
#include "bot/workspaces/hosts.h"

#define NO_DISK_NEWS "Thimble was restored from a backup, so the workspace starts afresh."

/* What was unfinished then has probably been done since. Each such thread gets a turn that only says so. */
static json_t *stop_requests(Store *store, const char *taken, GError **error)
{
    g_autoptr(GError) reason = NULL;
    fail(&reason, ERROR_CONFLICT,
         "Thimble was restored from a backup of %s UTC. What this thread was waiting for then may have been done "
         "since, so it has not been run again" NEXT_STEP "If it is still needed, ask again.",
         taken);
    json_auto_t *why = error_to_json(reason);
    bool dropped = store_exec(store, error,
                              "INSERT INTO turns (thread, message, started_ms) SELECT thread, min(id), ? FROM messages"
                              " WHERE state = 'waiting' AND kind != 'instant'"
                              " AND thread NOT IN (SELECT thread FROM turns WHERE outcome IS NULL) GROUP BY thread",
                              sql_int(now_ms())) &&
                   store_exec(store, error,
                              "UPDATE messages SET state = iif(kind = 'words', 'assigned', 'read')"
                              " WHERE state = 'waiting'");
    return dropped ? store_rows(store, error, "UPDATE turns SET stop = ? WHERE outcome IS NULL RETURNING thread",
                                sql_json(why))
                   : NULL;
}

static bool settle_slack(Store *store, int64_t began_ms, GError **error)
{
    return catch_up_begin_at(store, began_ms, error) &&
           /* Buttons name these numbers, and one posted after the backup must not come to mean something else. */
           store_exec(store, error,
                      "INSERT INTO sqlite_sequence SELECT column1, 0 FROM (VALUES ('turns'), ('posts'))"
                      " WHERE column1 NOT IN (SELECT name FROM sqlite_sequence)") &&
           store_exec(store, error, "UPDATE sqlite_sequence SET seq = max(seq, ?) WHERE name IN ('turns', 'posts')",
                      sql_int(now_ms()));
}

/* A disk that is still there may hold newer work than the store knows of, so none counts as clean. */
static json_t *settle_disks(Store *store, const json_t *disks, GError **error)
{
    bool settled =
        store_exec(store, error,
                   "UPDATE disks SET state = 'deleted', borrow = NULL, guessed_under = NULL, news = ?"
                   " WHERE state != 'deleted' AND host = '" LOCAL_HOST "'"
                   " AND disk NOT IN (SELECT value FROM json_each(?))",
                   sql_text(NO_DISK_NEWS), sql_json(disks)) &&
        store_exec(store, error,
                   "UPDATE disks SET inspected = 0, guessed_under = NULL, used_ms = ?"
                   " WHERE state != 'deleted'",
                   sql_int(now_ms())) &&
        store_exec(store, error,
                   "UPDATE stranded_disks SET may_hold_work = 1 WHERE workspace IN (SELECT id FROM workspaces"
                   " WHERE owner = 'thread')") &&
        store_exec(store, error,
                   "INSERT OR IGNORE INTO dirty_disks SELECT workspace FROM disks WHERE state != 'deleted'");
    return settled ? store_row(store, error,
                               "SELECT json_group_array(disk) AS names FROM disks"
                               " WHERE state != 'deleted' AND host = '" LOCAL_HOST "'")
                   : NULL;
}

json_t *settle_restored_store(Store *store, const Settlement *settlement, GError **error)
{
    g_autofree char *taken = text_time(settlement->taken_ms);
    g_autoptr(Transaction) transaction = store_begin(store, error);
    json_auto_t *stopped =
        transaction && settle_slack(store, settlement->began_ms, error) ? stop_requests(store, taken, error) : NULL;
    int forgotten = 0;
    if (!stopped || !slack_restore_settle(store, settlement->began_ms, settlement->forgotten, &forgotten, error))
        return NULL;
    json_auto_t *kept = settle_disks(store, settlement->disks, error);
    if (!kept)
        return NULL;
    history_record(store, &(HistoryEntry){.actor = OPERATOR, .action = "backup.restore", .subject = taken});
    const char *names = json_get_text(kept, "names", "[]");
    return store_commit(transaction, error) ? json_pack("{s:i, s:i, s:o}", "stopped", (int)json_array_size(stopped),
                                                        "forgotten", forgotten, "kept", json_loads(names, 0, NULL))
                                            : NULL;
}
