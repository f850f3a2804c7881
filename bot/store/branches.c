#include "bot/store/branches.h"

#include "bot/store/sql.h"

ROW_TYPE(branch_row, Branch, COLUMN(Branch, mirror), COLUMN(Branch, branch), COLUMN(Branch, thread),
         NULLABLE(Branch, pushed), NULLABLE(Branch, sending), COLUMN(Branch, seen_tips), NULLABLE(Branch, pull_number),
         NULLABLE(Branch, pull_url), COLUMN(Branch, is_continued));

ROW_TYPE(pending_row, PendingPush, COLUMN(PendingPush, id), COLUMN(PendingPush, thread), COLUMN(PendingPush, repo),
         COLUMN(PendingPush, mirror), COLUMN(PendingPush, branch), COLUMN(PendingPush, commit_id),
         NULLABLE(PendingPush, old_tip), COLUMN(PendingPush, forced), COLUMN(PendingPush, untested),
         COLUMN(PendingPush, failed), COLUMN(PendingPush, sent_ms));

/* Makes a change, whose values begin at ?4, in the one of the two tables that has the thread's row. */
#define WHERE_ITS_ROW " WHERE thread = ?1 AND mirror = ?2 AND branch = ?3"
#define update_branch(store, error, change, condition, thread, mirror, branch, ...) \
    (store_exec(store, error, "UPDATE branches SET " change WHERE_ITS_ROW condition, sql_int(thread), \
                sql_text(mirror), sql_text(branch), __VA_ARGS__) && \
     store_exec(store, error, "UPDATE continued_branches SET " change WHERE_ITS_ROW condition, sql_int(thread), \
                sql_text(mirror), sql_text(branch), __VA_ARGS__))

bool branch_continue(Store *store, const Branch *row, const char *tip, GError **error)
{
    return store_exec(store, error,
                      "INSERT INTO continued_branches (thread, mirror, branch, pull_number, pull_url, seen_tips)"
                      " VALUES (?1, ?2, ?3, nullif(?4, 0), ?5, ?6 || ' ')"
                      " ON CONFLICT DO UPDATE SET pull_number = excluded.pull_number, pull_url = ?5",
                      sql_int(row->thread), sql_text(row->mirror), sql_text(row->branch), sql_int(row->pull_number),
                      sql_text(row->pull_url), sql_text(tip));
}

bool branch_get(Store *store, int64_t thread, const char *mirror, const char *branch, Branch **row, GError **error)
{
    return store_one(
        store, &branch_row, row, error,
        "SELECT * FROM thread_branches WHERE mirror = ? AND branch = ? AND (thread = ? OR NOT is_continued)"
        " ORDER BY is_continued DESC",
        sql_text(mirror), sql_text(branch), sql_int(thread));
}

GPtrArray *branches_of_thread(Store *store, int64_t thread, const char *mirror, GError **error)
{
    return store_all(store, &branch_row, error,
                     "SELECT * FROM thread_branches WHERE mirror = ? AND thread = ? ORDER BY branch", sql_text(mirror),
                     sql_int(thread));
}

bool branch_set_pull(Store *store, int64_t thread, const char *mirror, const char *branch, int64_t number,
                     const char *url, GError **error)
{
    return update_branch(store, error, "pull_number = ?4, pull_url = ?5", "", thread, mirror, branch, sql_int(number),
                         sql_text(url));
}

bool branch_note_seen(Store *store, const Branch *row, const char *tip, GError **error)
{
    return g_strcmp0(tip, row->pushed) == 0 || strstr(row->seen_tips, tip) || (!row->pushed && !row->is_continued) ||
           update_branch(store, error, "seen_tips = seen_tips || ?4 || ' '", " AND pushed IS ?5", row->thread,
                         row->mirror, row->branch, sql_text(tip), sql_text(row->pushed));
}

GStrv pushed_commits_list(Store *store, int64_t thread, const char *mirror, GError **error)
{
    return store_texts(store, error, "SELECT id AS value FROM pushed_commits WHERE thread = ? AND mirror = ?",
                       sql_int(thread), sql_text(mirror));
}

static bool claim_branch(Store *store, const PendingPush *push, char *const *commits, GError **error)
{
    json_auto_t *ids = json_array();
    for (; *commits; commits++)
        json_array_append_new(ids, json_string(*commits));
    return store_exec(store, error,
                      "INSERT OR IGNORE INTO branches (thread, mirror, branch) SELECT ?1, ?2, ?3"
                      " WHERE NOT EXISTS (SELECT 1 FROM continued_branches" WHERE_ITS_ROW ")",
                      sql_int(push->thread), sql_text(push->mirror), sql_text(push->branch)) &&
           update_branch(store, error, "sending = ?4", "", push->thread, push->mirror, push->branch,
                         sql_text(push->commit_id)) &&
           store_exec(store, error, "INSERT OR IGNORE INTO pushed_commits SELECT ?, ?, value FROM json_each(?)",
                      sql_int(push->thread), sql_text(push->mirror), sql_json(ids));
}

bool pending_push_add(Store *store, PendingPush *push, char *const *commits, GError **error)
{
    g_autoptr(Transaction) transaction = store_begin(store, error);
    return transaction && claim_branch(store, push, commits, error) &&
           store_int(store, &push->id, error,
                     "INSERT INTO pending_pushes (thread, repo, mirror, branch, commit_id, old_tip, forced, untested,"
                     " sent_ms) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?) RETURNING id AS value",
                     sql_int(push->thread), sql_text(push->repo), sql_text(push->mirror), sql_text(push->branch),
                     sql_text(push->commit_id), sql_text(push->old_tip), sql_int(push->forced), sql_int(push->untested),
                     sql_int(push->sent_ms)) &&
           store_commit(transaction, error);
}

GPtrArray *pending_pushes_of_branch(Store *store, const char *mirror, const char *branch, GError **error)
{
    return store_all(store, &pending_row, error,
                     "SELECT * FROM pending_pushes WHERE mirror = ? AND branch = ? ORDER BY id", sql_text(mirror),
                     sql_text(branch));
}

GPtrArray *pending_pushes_all(Store *store, GError **error)
{
    return store_all(store, &pending_row, error, "SELECT * FROM pending_pushes ORDER BY id");
}

bool pending_push_set_time(Store *store, int64_t id, int64_t sent_ms, GError **error)
{
    return store_exec(store, error, "UPDATE pending_pushes SET sent_ms = ? WHERE id = ?", sql_int(sent_ms),
                      sql_int(id));
}

bool pending_push_mark_failed(Store *store, int64_t id, GError **error)
{
    return store_exec(store, error, "UPDATE pending_pushes SET failed = 1 WHERE id = ?", sql_int(id));
}

bool pending_push_delete(Store *store, int64_t id, GError **error)
{
    return store_exec(store, error, "DELETE FROM pending_pushes WHERE id = ?", sql_int(id));
}

bool pending_push_arrive(Store *store, const PendingPush *push, GError **error)
{
    g_autoptr(Transaction) transaction = store_begin(store, error);
    return transaction &&
           update_branch(store, error, "pushed = ?4, sending = NULL, seen_tips = ''", "", push->thread, push->mirror,
                         push->branch, sql_text(push->commit_id)) &&
           store_exec(store, error, "DELETE FROM pending_pushes WHERE mirror = ? AND branch = ? AND commit_id = ?",
                      sql_text(push->mirror), sql_text(push->branch), sql_text(push->commit_id)) &&
           store_commit(transaction, error);
}
