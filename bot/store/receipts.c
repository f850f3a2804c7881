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
         COLUMN(Receipt, sent_back), NULLABLE(Receipt, stale_by), COLUMN(Receipt, record),
         COLUMN(Receipt, turn_is_running));

#define SELECT_RECEIPT \
    "SELECT *, EXISTS (SELECT 1 FROM turns WHERE turns.id = receipts.turn AND outcome IS NULL) AS turn_is_running" \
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

bool receipt_add(Store *store, const Receipt *push, GError **error)
{
    return store_exec(store, error,
                      "INSERT INTO receipts (thread, turn, repo, mirror, branch, commit_id, state, pushed_ms)"
                      " SELECT ?1, coalesce(max(id), 0), ?, ?, ?, ?, 'pushed', ? FROM turns WHERE thread = ?1",
                      sql_int(push->thread), sql_text(push->repo), sql_text(push->mirror), sql_text(push->branch),
                      sql_text(push->commit_id), sql_int(now_ms()));
}

bool receipt_save(Store *store, const Receipt *receipt, GError **error)
{
    return store_exec(
        store, error,
        "UPDATE receipts SET state = ?, attempts = ?, sent_back = ?, stale_by = ?, record = ? WHERE id = ?",
        sql_text(states[receipt->state]), sql_int(receipt->attempts), sql_int(receipt->sent_back),
        sql_text(receipt->stale_by), sql_json(receipt->record), sql_int(receipt->id));
}

bool receipt_base_branch(Store *store, int64_t id, char **base, GError **error)
{
    return store_text(store, base, error,
                      "SELECT coalesce((SELECT base FROM pulls WHERE mirror = r.mirror AND branch = r.branch"
                      " ORDER BY id DESC), checkouts.base) AS value FROM receipts AS r"
                      " JOIN threads ON threads.id = r.thread JOIN workspaces ON workspaces.name = threads.workspace"
                      " JOIN checkouts ON checkouts.workspace = workspaces.id AND checkouts.mirror = r.mirror"
                      " WHERE r.id = ?",
                      sql_int(id));
}

bool receipt_commit_in_flight(Store *store, const char *mirror, const char *branch, char **commit, GError **error)
{
    return store_text(store, commit, error, "SELECT sending AS value FROM branches WHERE mirror = ? AND branch = ?",
                      sql_text(mirror), sql_text(branch));
}
