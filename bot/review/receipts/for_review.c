/* The receipt of a pull request's head, which a review waits for. It follows no push, and never resumes the work. */
#include "bot/review/receipts/internal.h"

enum { MAX_WAIT_S = 2 * 3600 };

/* Sets `*found` to the thread's latest receipt of that commit and base, or to NULL. */
static bool find_latest(Receipts *receipts, const Receipt *wanted, Receipt **found, GError **error)
{
    g_autoptr(GPtrArray) all = receipt_list_for_branch(receipts->store, wanted->mirror, wanted->branch, error);
    *found = NULL;
    for (guint i = all ? all->len : 0; !*found && i-- > 0;) {
        const Receipt *each = all->pdata[i];
        if (each->thread == wanted->thread && each->state != RECEIPT_DROPPED &&
            g_str_equal(each->commit_id, wanted->commit_id) && g_strcmp0(each->review_base, wanted->review_base) == 0)
            *found = g_ptr_array_steal_index(all, i);
    }
    return all != NULL;
}

static Receipt *begin(Receipts *receipts, const Receipt *wanted, GError **error)
{
    g_autoptr(Transaction) transaction = store_begin(receipts->store, error);
    g_autoptr(Receipt) receipt = NULL;
    if (!transaction || !find_latest(receipts, wanted, &receipt, error) ||
        (!receipt &&
         !(receipt_add(receipts->store, wanted, error) && find_latest(receipts, wanted, &receipt, error))) ||
        !receipts_apply(receipts, receipt, &(ReceiptEvent){.kind = RECEIPT_WANTED}, NULL, error) ||
        !store_commit(transaction, error))
        return NULL;
    receipts_take_up(receipts, receipt);
    return g_steal_pointer(&receipt);
}

static Receipt *await(Receipts *receipts, int64_t id, Wait wait, GError **error)
{
    for (;;) {
        uint64_t seen = conversations_changes(receipts->conversations);
        g_autoptr(Receipt) receipt = receipt_get(receipts->store, id, error);
        if (!receipt || receipt->state == RECEIPT_DONE)
            return g_steal_pointer(&receipt);
        if (!wait_check(wait, error))
            return or_null(fail_prefix(error, "waiting for the receipt"));
        if (receipt->state == RECEIPT_DROPPED)
            return or_null(
                fail(error, ERROR_INTERRUPTED, "the check was stopped" NEXT_STEP "Ask for the review again."));
        conversations_await(receipts->conversations, seen, wait);
    }
}

Receipt *receipts_check_for_review(Receipts *receipts, Context *context, const Receipt *wanted, GError **error)
{
    g_autoptr(Receipt) begun = begin(receipts, wanted, error);
    if (!begun || begun->state == RECEIPT_DONE)
        return g_steal_pointer(&begun);
    g_autofree char *detail = g_strdup_printf("%.12s of %s", begun->commit_id, begun->repo);
    context_progress(context, "Checking it in a clean workspace", detail);
    int64_t began_ms = now_ms();
    Receipt *done = await(receipts, begun->id, wait_within(context->wait, MAX_WAIT_S), error);
    /* The receipt has counted that time itself. */
    context->queued_ms += now_ms() - began_ms;
    return done;
}
