#include "bot/review/receipts/lifecycle.h"

bool receipt_is_open(const Receipt *receipt)
{
    return receipt->state != RECEIPT_DONE && receipt->state != RECEIPT_DROPPED;
}

bool receipt_can_be_mended(const Receipt *receipt)
{
    ReceiptRecord record;
    if (receipt->state != RECEIPT_DONE || receipt->stale_by || receipt->review_base ||
        !receipt_record_parse(receipt->record, &record, NULL))
        return false;
    bool lost_tests = record.lists[LIST_REMOVED].count > 0 || record.lists[LIST_SKIPPED].count > 0;
    return record.outcome == OUTCOME_FAILED || record.outcome == OUTCOME_CHECK_CHANGED ||
           (record.outcome == OUTCOME_NO_TESTS && lost_tests);
}

static bool enter(Receipt *receipt, ReceiptState state, json_t *record)
{
    receipt->state = state;
    if (record) {
        json_incref(record);
        json_decref(receipt->record);
        receipt->record = record;
    }
    return true;
}

static bool follow_tip(Receipt *receipt, const char *tip, bool pushed)
{
    const char *stale_by = g_str_equal(tip, receipt->commit_id) ? NULL : tip;
    bool dropped = pushed && stale_by && receipt_is_open(receipt) && enter(receipt, RECEIPT_DROPPED, NULL);
    if (g_strcmp0(stale_by, receipt->stale_by) == 0)
        return dropped;
    g_free(receipt->stale_by);
    receipt->stale_by = g_strdup(stale_by);
    return true;
}

bool receipt_step(Receipt *receipt, const ReceiptEvent *event)
{
    ReceiptState state = receipt->state;
    switch (event->kind) {
    case RECEIPT_WANTED:
        return state == RECEIPT_PUSHED && enter(receipt, RECEIPT_DUE, NULL);
    case RECEIPT_PREPARED:
        return state == RECEIPT_DUE && enter(receipt, RECEIPT_QUEUED, event->record);
    case RECEIPT_STARTED:
        if (state != RECEIPT_QUEUED || receipt->attempts >= RECEIPT_MAX_ATTEMPTS)
            return false;
        receipt->attempts++;
        return true;
    case RECEIPT_FINISHED:
        return (state == RECEIPT_DUE || state == RECEIPT_QUEUED) && enter(receipt, RECEIPT_DONE, event->record);
    case RECEIPT_SENT_BACK:
        if (receipt->sent_back || !event->round || !receipt_can_be_mended(receipt))
            return false;
        receipt->sent_back = event->round;
        return true;
    case RECEIPT_LEFT:
        if (!receipt_is_open(receipt) || receipt->late_round == event->round)
            return false;
        receipt->late_round = event->round;
        return true;
    case RECEIPT_STOPPED:
        return receipt_is_open(receipt) && enter(receipt, RECEIPT_DROPPED, NULL);
    default:
        return follow_tip(receipt, event->tip, event->kind == RECEIPT_TIP_PUSHED);
    }
}

int64_t receipt_next_round(int64_t used, int64_t max_rounds)
{
    return used < max_rounds ? used + 1 : 0;
}

bool receipt_tip_is_news(const GPtrArray *of_branch, const char *tip, const char *in_flight, int64_t asked_ms)
{
    const Receipt *last = of_branch->len ? of_branch->pdata[of_branch->len - 1] : NULL;
    if (!last || g_str_equal(tip, last->stale_by ?: last->commit_id) || asked_ms <= last->pushed_ms ||
        g_strcmp0(tip, in_flight) == 0)
        return false;
    for (guint i = 0; i + 1 < of_branch->len && asked_ms < last->pushed_ms + RECEIPT_FORGE_LAG_MS; i++)
        if (g_str_equal(tip, ((const Receipt *)of_branch->pdata[i])->commit_id))
            return false;
    return true;
}
