#include "bot/store/receipts.h"

#include "base/error.h"
#include "base/wait.h"
#include "bot/store/sql.h"

static const char *const states[] = {
    [RECEIPT_PUSHED] = "pushed", [RECEIPT_DUE] = "due",         [RECEIPT_QUEUED] = "queued",
    [RECEIPT_DONE] = "done",     [RECEIPT_DROPPED] = "dropped", NULL};

ROW_TYPE(receipt_row, Receipt, COLUMN(Receipt, id), COLUMN(Receipt, thread), COLUMN(Receipt, turn),
         COLUMN(Receipt, repo), COLUMN(Receipt, mirror), COLUMN(Receipt, branch), COLUMN(Receipt, commit_id),
         COLUMN(Receipt, pushed_ms), ENUM_COLUMN(Receipt, state, states), COLUMN(Receipt, attempts),
         COLUMN(Receipt, sent_back), NULLABLE(Receipt, stale_by), COLUMN(Receipt, record), COLUMN(Receipt, late_round),
         ENUM_COLUMN(Receipt, reported, states), COLUMN(Receipt, turn_is_running), COLUMN(Receipt, turn_was_stopped),
         COLUMN(Receipt, is_repeat), NULLABLE(Receipt, review_base));

#define SELECT_RECEIPT \
    "SELECT *, EXISTS (SELECT 1 FROM turns WHERE turns.id = receipts.turn AND outcome IS NULL) AS turn_is_running," \
    " EXISTS (SELECT 1 FROM turns WHERE turns.id = receipts.turn AND stop ->> 'code' = 'stopped'" \
    " AND (outcome IS NULL OR ended_ms >= pushed_ms)) AS turn_was_stopped," \
    " EXISTS (SELECT 1 FROM receipts AS earlier WHERE earlier.mirror = receipts.mirror" \
    " AND earlier.branch = receipts.branch AND earlier.id < receipts.id AND earlier.commit_id = receipts.commit_id)" \
    " AS is_repeat" \
    " FROM receipts"

Receipt *receipt_get(Store *store, int64_t id, GError **error)
{
    Receipt *receipt = NULL;
    if (store_one(store, &receipt_row, &receipt, error, SELECT_RECEIPT " WHERE id = ?", sql_int(id)) && !receipt)
        fail(error, ERROR_NOT_FOUND, "there is no such receipt");
    return receipt;
}

bool receipt_last_done(Store *store, const char *mirror, const char *branch, Receipt **found, GError **error)
{
    return store_one(store, &receipt_row, found, error,
                     SELECT_RECEIPT " WHERE mirror = ? AND branch = ? AND state = 'done' ORDER BY id DESC LIMIT 1",
                     sql_text(mirror), sql_text(branch));
}

GPtrArray *receipt_list_for_branch(Store *store, const char *mirror, const char *branch, GError **error)
{
    return store_all(store, &receipt_row, error, SELECT_RECEIPT " WHERE mirror = ? AND branch = ? ORDER BY id",
                     sql_text(mirror), sql_text(branch));
}

GPtrArray *receipt_list_for_turn(Store *store, int64_t turn, GError **error)
{
    return store_all(store, &receipt_row, error, SELECT_RECEIPT " WHERE turn = ? ORDER BY id", sql_int(turn));
}

GPtrArray *receipt_list_current(Store *store, const char *mirror, GError **error)
{
    return store_all(store, &receipt_row, error, SELECT_RECEIPT " WHERE mirror = ? AND stale_by IS NULL ORDER BY id",
                     sql_text(mirror));
}

GPtrArray *receipt_list_open(Store *store, GError **error)
{
    /* The test is written as in the index receipts_open, so that SQLite uses it. */
    return store_all(store, &receipt_row, error,
                     SELECT_RECEIPT " WHERE state IN ('pushed', 'due', 'queued') ORDER BY id");
}

GPtrArray *receipt_list_latest(Store *store, int64_t thread, GError **error)
{
    return store_all(store, &receipt_row, error,
                     SELECT_RECEIPT " WHERE id IN (SELECT max(id) FROM receipts WHERE thread = ? GROUP BY mirror)"
                                    " ORDER BY id",
                     sql_int(thread));
}

GPtrArray *receipt_list_refused(Store *store, int64_t since_ms, GError **error)
{
    return store_all(store, &receipt_row, error,
                     SELECT_RECEIPT
                     " WHERE id IN (SELECT max(id) FROM receipts GROUP BY mirror, branch) AND pushed_ms > ?"
                     " AND state = 'done' AND stale_by IS NULL AND record -> 'refused' IS NOT NULL",
                     sql_int(since_ms));
}

GPtrArray *receipt_list_unreported(Store *store, const char *mirror, GError **error)
{
    return store_all(store, &receipt_row, error,
                     SELECT_RECEIPT " WHERE reported != state AND state NOT IN ('pushed', 'due')"
                                    " AND mirror = ifnull(?, mirror) ORDER BY id",
                     sql_text(mirror));
}

bool receipt_rounds_used(Store *store, int64_t thread, int64_t turn, int64_t *used, GError **error)
{
    return store_int(store, used, error,
                     "SELECT max(sent_back) AS value FROM receipts WHERE thread = ?1 AND (turn = ?2 OR EXISTS (SELECT 1"
                     " FROM messages WHERE thread = ?1 AND key = '" RECEIPT_MESSAGE_KEY
                     "' || receipts.id AND turn = ?2))",
                     sql_int(thread), sql_int(turn));
}

bool receipt_mark_reported(Store *store, const Receipt *receipt, GError **error)
{
    return store_exec(store, error, "UPDATE receipts SET reported = ? WHERE id = ?", sql_text(states[receipt->state]),
                      sql_int(receipt->id));
}

bool receipt_note_status_refusal(Store *store, const char *mirror, bool refused, bool *is_news, GError **error)
{
    int64_t known = 0;
    if (!store_int(store, &known, error, "SELECT count(*) AS value FROM refused_statuses WHERE mirror = ?",
                   sql_text(mirror)))
        return false;
    *is_news = refused && !known;
    if (*is_news)
        return store_exec(store, error, "INSERT INTO refused_statuses VALUES (?)", sql_text(mirror));
    return refused || !known ||
           store_exec(store, error, "DELETE FROM refused_statuses WHERE mirror = ?", sql_text(mirror));
}

bool receipt_add(Store *store, const Receipt *push, GError **error)
{
    return store_exec(
        store, error,
        "INSERT INTO receipts (thread, turn, repo, mirror, branch, commit_id, state, pushed_ms, review_base)"
        " SELECT ?1, coalesce(max(id), 0), ?, ?, ?, ?, 'pushed', ?, ? FROM turns WHERE thread = ?1",
        sql_int(push->thread), sql_text(push->repo), sql_text(push->mirror), sql_text(push->branch),
        sql_text(push->commit_id), sql_int(now_ms()), sql_text(push->review_base));
}

bool receipt_move_to_turn(Store *store, int64_t thread, const char *commit, int64_t turn, GError **error)
{
    return store_exec(store, error,
                      "UPDATE receipts SET turn = ?3 WHERE id ="
                      " (SELECT max(id) FROM receipts WHERE thread = ?1 AND commit_id = ?2 AND review_base IS NULL)",
                      sql_int(thread), sql_text(commit), sql_int(turn));
}

bool receipt_save(Store *store, const Receipt *receipt, GError **error)
{
    return store_exec(store, error,
                      "UPDATE receipts SET state = ?, attempts = ?, sent_back = ?, late_round = ?,"
                      " stale_by = ?, record = ? WHERE id = ?",
                      sql_text(states[receipt->state]), sql_int(receipt->attempts), sql_int(receipt->sent_back),
                      sql_int(receipt->late_round), sql_text(receipt->stale_by), sql_json(receipt->record),
                      sql_int(receipt->id));
}

bool receipt_base_branch(Store *store, int64_t id, char **base, GError **error)
{
    return store_text(
        store, base, error,
        "SELECT coalesce((SELECT base FROM pulls WHERE mirror = r.mirror AND branch = r.branch"
        " AND (NOT is_foreign OR state = 'open') ORDER BY id DESC), checkouts.base) AS value FROM receipts AS r"
        " JOIN threads ON threads.id = r.thread JOIN workspaces ON workspaces.name = threads.workspace"
        " JOIN checkouts ON checkouts.workspace = workspaces.id AND checkouts.mirror = r.mirror"
        " WHERE r.id = ?",
        sql_int(id));
}

bool receipt_commit_in_flight(Store *store, const char *mirror, const char *branch, char **commit, GError **error)
{
    return store_text(store, commit, error,
                      "SELECT max(sending) AS value FROM thread_branches WHERE mirror = ? AND branch = ?",
                      sql_text(mirror), sql_text(branch));
}
