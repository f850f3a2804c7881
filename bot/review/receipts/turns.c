/* Receipts as a turn sees them: it waits for those of its pushes, and goes on if one has failed. */
#include "bot/conversation/posts.h"
#include "bot/review/receipts/internal.h"
#include "bot/store/messages.h"

static const char ADVICE[] =
    "Thimble ran the repository's check on the commit that you pushed, in a clean workspace, and it failed. The "
    "receipt and its output follow. People have seen the receipt, but not your last message. A clean workspace has "
    "only what is committed: if the check passes in yours, look for ignored or uncommitted files and for things that "
    "you installed by hand. Fix the cause and push again, or say plainly why you cannot. Then write your final "
    "message afresh.";

static const Receipt *first_open(const GPtrArray *of_turn)
{
    for (guint i = 0; of_turn && i < of_turn->len; i++)
        if (receipt_is_open(of_turn->pdata[i]))
            return of_turn->pdata[i];
    return NULL;
}

bool receipts_are_awaited(Receipts *receipts, const Turn *turn)
{
    g_autoptr(GPtrArray) of_turn = receipt_list_for_turn(receipts->store, turn->id, NULL);
    return first_open(of_turn) != NULL;
}

/* Returns the turn's receipts, having asked for those that were only pushed. */
static GPtrArray *start_receipts(Receipts *receipts, const Turn *turn, GError **error)
{
    g_autoptr(GPtrArray) seen = receipt_list_for_turn(receipts->store, turn->id, error);
    if (!first_open(seen))
        return g_steal_pointer(&seen);
    g_autoptr(Transaction) transaction = store_begin(receipts->store, error);
    g_autoptr(GPtrArray) of_turn = transaction ? receipt_list_for_turn(receipts->store, turn->id, error) : NULL;
    for (guint i = 0; of_turn && i < of_turn->len; i++)
        if (!receipts_apply(receipts, of_turn->pdata[i], &(ReceiptEvent){.kind = RECEIPT_WANTED}, NULL, error))
            return NULL;
    return of_turn && store_commit(transaction, error) ? g_steal_pointer(&of_turn) : NULL;
}

static bool is_worth_waiting(Receipts *receipts, const Turn *turn, ReceiptPatience patience, bool *worth,
                             GError **error)
{
    int64_t messages = 0;
    g_autoptr(GPtrArray) of_turn = receipt_list_for_turn(receipts->store, turn->id, error);
    if (!of_turn || (patience == RECEIPTS_WAIT_UNTIL_NEXT_MESSAGE &&
                     !messages_count_awaiting_turn(receipts->store, turn->thread->id, &messages, error)))
        return false;
    *worth = false;
    for (guint i = 0; i < of_turn->len && messages == 0; i++) {
        const Receipt *receipt = of_turn->pdata[i];
        *worth |= receipt->state == RECEIPT_DUE || receipt->state == RECEIPT_QUEUED;
    }
    return true;
}

bool receipts_await(Receipts *receipts, Turn *turn, ReceiptPatience patience, GError **error)
{
    g_autoptr(GPtrArray) of_turn = start_receipts(receipts, turn, error);
    const Receipt *first = first_open(of_turn);
    if (!first)
        return of_turn != NULL;
    /* With no service running, nothing else takes up what an interrupted command left. */
    for (guint i = 0; i < of_turn->len; i++) {
        const Receipt *receipt = of_turn->pdata[i];
        if (receipt->state == RECEIPT_DUE)
            work_queue_add(receipts->preparing, WORK_KEY(receipt->id));
        else if (receipt->state == RECEIPT_QUEUED)
            work_queue_add(receipts->checking, WORK_KEY(receipt->thread));
    }
    g_autofree char *detail = g_strdup_printf("%.12s of %s", first->commit_id, first->repo);
    turn_progress(turn, "Checking the push in a clean workspace", detail);
    Wait wait = wait_within(turn->wait, (double)setting_number(receipts->config, SETTING_receipt_wait_s));
    for (bool worth = true; worth;) {
        uint64_t seen = conversations_changes(receipts->conversations);
        if (!is_worth_waiting(receipts, turn, patience, &worth, error))
            return false;
        if (worth && (!wait_check(wait, NULL) || !conversations_await(receipts->conversations, seen, wait)))
            return !cancel_is_triggered(wait.cancel) || wait_check(wait, error);
    }
    return true;
}

/* Receipts of several repositories that fail together make one round. */
bool receipts_send_back(Receipts *receipts, Turn *turn, const char **advice, GError **error)
{
    *advice = NULL;
    g_autoptr(GPtrArray) of_turn = receipt_list_for_turn(receipts->store, turn->id, error);
    if (!of_turn)
        return false;
    ReceiptEvent event = {RECEIPT_SENT_BACK, .round = receipt_next_round(
                                                 of_turn, setting_number(receipts->config, SETTING_receipt_rounds))};
    for (guint i = 0; i < of_turn->len; i++) {
        bool sent = false;
        if (!receipts_apply(receipts, of_turn->pdata[i], &event, &sent, error))
            return false;
        if (sent)
            *advice = ADVICE;
    }
    return true;
}

char *receipts_qualify(Receipts *receipts, const Turn *turn, const char *answer)
{
    g_autoptr(GPtrArray) of_turn = receipt_list_for_turn(receipts->store, turn->id, NULL);
    GString *text = g_string_new(answer);
    if (!of_turn)
        g_string_append(text, "\n\n_Thimble could not read the results of its own checks._");
    for (guint i = 0; of_turn && i < of_turn->len; i++) {
        const Receipt *receipt = of_turn->pdata[i];
        bool failed = receipt_has_failed(receipt);
        if (failed || (receipt_is_open(receipt) && !receipt->stale_by))
            g_string_append_printf(text, "\n\n_Thimble's own check of `%.12s` %s._", receipt->commit_id,
                                   failed ? "failed" : "has not finished; its receipt will follow");
    }
    return g_string_free(text, FALSE);
}
