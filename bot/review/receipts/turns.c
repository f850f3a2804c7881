/* Receipts as a turn sees them: it waits for those of its pushes, and goes on if one has failed. */
#include "bot/conversation/posts.h"
#include "bot/review/receipts/internal.h"

/* A receipt that is dropped announces nothing. */
#define LOOK_AGAIN_S 1.0

static const char ADVICE[] =
    "Thimble ran the repository's check on the commit that you pushed, in a clean workspace, and it failed. The "
    "receipt and its output follow. People have seen the receipt, but not your last message. A clean workspace has "
    "only what is committed: if the check passes in yours, look for ignored or uncommitted files and for things that "
    "you installed by hand. Fix the cause and push again, or say plainly why you cannot. Then write your final "
    "message afresh.";

bool receipts_are_awaited(Receipts *receipts, const Turn *turn)
{
    json_auto_t *row = store_row(receipts->store, NULL, "SELECT 1 FROM receipts WHERE turn = ? AND " RECEIPT_IS_OPEN,
                                 sql_int(turn->id));
    return json_is_object(row);
}

static json_t *first_unfinished(Receipts *receipts, const Turn *turn, ReceiptPatience patience, GError **error)
{
    return store_row(
        receipts->store, error,
        "SELECT repo, commit_id FROM receipts WHERE turn = ?1 AND state IN ('due', 'queued') AND NOT"
        " (?2 AND EXISTS (SELECT 1 FROM messages WHERE thread = ?3 AND " MESSAGE_AWAITS_TURN ")) ORDER BY id",
        sql_int(turn->id), sql_int(patience == RECEIPTS_WAIT_UNTIL_NEXT_MESSAGE), sql_int(turn->thread->id));
}

bool receipts_await(Receipts *receipts, Turn *turn, ReceiptPatience patience, GError **error)
{
    if (!store_exec(receipts->store, error, "UPDATE receipts SET state = 'due' WHERE turn = ? AND state = 'pushed'",
                    sql_int(turn->id)))
        return false;
    Wait wait = wait_within(turn->wait, (double)setting_number(receipts->config, SETTING_receipt_wait_s));
    for (bool shown = false;; shown = true) {
        uint64_t seen = conversations_changes(receipts->conversations);
        json_auto_t *row = first_unfinished(receipts, turn, patience, error);
        if (!json_is_object(row))
            return row != NULL;
        if (!shown) {
            receipts_wake(receipts);
            g_autofree char *detail =
                g_strdup_printf("%.12s of %s", json_get_text(row, "commit_id", ""), json_get_text(row, "repo", ""));
            turn_progress(turn, "Checking the push in a clean workspace", detail);
        }
        if (!wait_check(wait, NULL))
            return !cancel_is_triggered(wait.cancel) || wait_check(wait, error);
        conversations_await(receipts->conversations, seen, wait_within(wait, LOOK_AGAIN_S));
    }
}

/* Receipts of several repositories that fail together make one round. */
bool receipts_send_back(Receipts *receipts, Turn *turn, const char **advice, GError **error)
{
    json_auto_t *sent = store_rows(
        receipts->store, error,
        "WITH rounds AS MATERIALIZED (SELECT max(sent_back) AS used FROM receipts WHERE turn = ?1)"
        " UPDATE receipts SET sent_back = (SELECT used + 1 FROM rounds) WHERE turn = ?1 AND state = 'done'"
        " AND sent_back = 0 AND stale_by IS NULL AND record ->> 'outcome' = ?2 AND (SELECT used FROM rounds) < ?3"
        " RETURNING id",
        sql_int(turn->id), sql_text(wording_outcome(OUTCOME_FAILED)),
        sql_int(setting_number(receipts->config, SETTING_receipt_rounds)));
    *advice = json_array_size(sent) > 0 ? ADVICE : NULL;
    return sent != NULL;
}

char *receipts_qualify(Receipts *receipts, const Turn *turn, const char *answer)
{
    json_auto_t *rows =
        store_rows(receipts->store, NULL,
                   "SELECT commit_id, state FROM receipts WHERE turn = ? AND stale_by IS NULL AND (" RECEIPT_IS_OPEN
                   " OR record ->> 'outcome' = ?) ORDER BY id",
                   sql_int(turn->id), sql_text(wording_outcome(OUTCOME_FAILED)));
    GString *text = g_string_new(answer);
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        bool done = g_str_equal(json_get_text(row, "state", ""), "done");
        g_string_append_printf(text, "\n\n_Thimble's own check of `%.12s` %s._", json_get_text(row, "commit_id", ""),
                               done ? "failed" : "has not finished; its receipt will follow");
    }
    return g_string_free(text, FALSE);
}
