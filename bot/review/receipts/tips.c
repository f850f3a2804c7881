/* Receipts follow their branch: a push adds one, and a later commit makes it stale. */
#include <inttypes.h>

#include "base/log.h"
#include "bot/review/receipts/internal.h"
#include "bot/review/receipts/wording.h"

bool receipts_markdown(Receipts *receipts, const char *mirror, const char *branch, char **markdown, GError **error)
{
    g_autoptr(Receipt) receipt = NULL;
    ReceiptRecord record;
    if (!receipt_last_done(receipts->store, mirror, branch, &receipt, error) ||
        (receipt && !receipt_record_parse(receipt->record, &record, error)))
        return false;
    *markdown = receipt && record.outcome ? wording_receipt(receipt, &record) : NULL;
    return true;
}

static bool post_stale(Receipts *receipts, const Receipt *receipt, GError **error)
{
    g_autoptr(Thread) thread = thread_get(receipts->store, receipt->thread, error);
    g_autofree char *key = g_strdup_printf(POST_RECEIPT "%" PRId64 "-stale", receipt->id);
    g_autofree char *text = wording_stale(receipt);
    return thread && post_add(receipts->conversations, thread, &(Post){.key = key, .text = text}, error);
}

static bool move_tip(Receipts *receipts, const GPtrArray *of_branch, const ReceiptEvent *event, GError **error)
{
    const Receipt *last_done = NULL;
    for (guint i = 0; i < of_branch->len; i++) {
        Receipt *receipt = of_branch->pdata[i];
        if (!receipts_apply(receipts, receipt, event, NULL, error))
            return false;
        if (receipt->state == RECEIPT_DONE)
            last_done = receipt;
    }
    return !last_done || !last_done->stale_by || post_stale(receipts, last_done, error);
}

bool receipts_note_tip(Receipts *receipts, const char *mirror, const char *branch, const char *commit, int64_t asked_ms,
                       GError **error)
{
    if (!repo_is_object_id(commit))
        return fail(error, ERROR_INVALID, "the tip of %s is not a commit's id", branch);
    g_autoptr(Transaction) transaction = store_begin(receipts->store, error);
    g_autoptr(GPtrArray) of_branch =
        transaction ? receipt_list_for_branch(receipts->store, mirror, branch, error) : NULL;
    g_autofree char *in_flight = NULL;
    if (!of_branch || !receipt_commit_in_flight(receipts->store, mirror, branch, &in_flight, error))
        return false;
    return (!receipt_tip_is_news(of_branch, commit, in_flight, asked_ms) ||
            move_tip(receipts, of_branch, &(ReceiptEvent){RECEIPT_TIP_SEEN, .tip = commit}, error)) &&
           store_commit(transaction, error);
}

static void on_fetch(void *data, const Source *source, int64_t asked_ms)
{
    Receipts *receipts = data;
    g_autoptr(GError) error = NULL;
    g_autoptr(GPtrArray) current = receipt_list_current(receipts->store, source->mirror, &error);
    for (guint i = 0; !error && i < current->len; i++) {
        const Receipt *receipt = current->pdata[i];
        const char *tip = source_tip(source, receipt->branch);
        if (tip && !g_str_equal(tip, receipt->commit_id))
            receipts_note_tip(receipts, source->mirror, receipt->branch, tip, asked_ms, &error);
    }
    if (error)
        log_warn("looking for stale receipts: %s", error->message);
}

static bool on_push(void *data, const Source *source, int64_t thread, const char *branch, const char *commit,
                    GError **error)
{
    Receipts *receipts = data;
    bool wanted = setting_switch(receipts->config, SETTING_receipts);
    g_autoptr(Transaction) transaction = store_begin(receipts->store, error);
    g_autoptr(GPtrArray) earlier =
        transaction ? receipt_list_for_branch(receipts->store, source->mirror, branch, error) : NULL;
    if (!earlier || !move_tip(receipts, earlier, &(ReceiptEvent){RECEIPT_TIP_PUSHED, .tip = commit}, error))
        return false;
    /* After a crash, the same push may be reported again. */
    const Receipt *last = earlier->len ? earlier->pdata[earlier->len - 1] : NULL;
    bool is_repeat = last && g_str_equal(last->commit_id, commit);
    const Receipt push = {.thread = thread,
                          .repo = source->grant->name,
                          .mirror = source->mirror,
                          .branch = (char *)branch,
                          .commit_id = (char *)commit};
    if (wanted && !is_repeat && !receipt_add(receipts->store, &push, error))
        return false;
    receipts_wake(receipts);
    return store_commit(transaction, error);
}

const RepoWatcher receipts_watcher = {.pushed = on_push, .fetched = on_fetch};
