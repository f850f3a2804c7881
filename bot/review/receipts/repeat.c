/* What people ask of receipts: to stop one, and to run one again. */
#include <inttypes.h>

#include "bot/repos/access.h"
#include "bot/review/receipts/internal.h"

bool receipts_drop_stopped(Receipts *receipts, Receipt *receipt, GError **error)
{
    bool dropped = false;
    if (!receipts_apply(receipts, receipt, &(ReceiptEvent){.kind = RECEIPT_STOPPED}, &dropped, error))
        return false;
    if (!dropped)
        return true;
    g_autoptr(Thread) thread = thread_get(receipts->store, receipt->thread, error);
    g_autofree char *key = g_strdup_printf(POST_RECEIPT "%" PRId64 "-stopped", receipt->id);
    g_autofree char *text = g_strdup_printf(
        "The check of `%.12s` was stopped, and has no outcome. `!receipt` runs it again.", receipt->commit_id);
    return thread && post_add(receipts->conversations, thread, &(Post){.key = key, .text = text}, error);
}

bool receipts_stop_thread(Receipts *receipts, int64_t thread, int64_t *count, GError **error)
{
    g_autoptr(GPtrArray) open = receipt_list_open(receipts->store, error);
    for (guint i = 0; open && i < open->len; i++) {
        Receipt *receipt = open->pdata[i];
        if (receipt->thread != thread || (receipt->turn_is_running && !receipt->turn_was_stopped))
            continue;
        if (!receipts_drop_stopped(receipts, receipt, error))
            return false;
        ++*count;
    }
    return open != NULL;
}

bool receipts_run_again(Receipts *receipts, const Receipt *done, GError **error)
{
    Receipt again = *done;
    again.commit_id = done->stale_by ?: done->commit_id;
    if (!receipt_add(receipts->store, &again, error))
        return false;
    receipts_wake(receipts);
    return true;
}

bool receipts_repeat(Receipts *receipts, const Context *context, GString *out, GError **error)
{
    if (!setting_switch(receipts->config, SETTING_receipts))
        return fail(error, ERROR_NOT_CONFIGURED,
                    "receipts are switched off" NEXT_STEP "An admin can run `thimble config set receipts true`.");
    if (!access_check(receipts->repos, context->thread, context->wait, error))
        return false;
    g_autoptr(Transaction) transaction = store_begin(receipts->store, error);
    g_autoptr(GPtrArray) latest = transaction ? receipt_list_latest(receipts->store, context->thread->id, error) : NULL;
    if (latest && latest->len == 0)
        return fail(error, ERROR_NOT_FOUND,
                    "this thread has no receipt to run again" NEXT_STEP "Push a change, and it gets one.");
    for (guint i = 0; latest && i < latest->len; i++) {
        const Receipt *receipt = latest->pdata[i];
        bool is_open = receipt_is_open(receipt);
        if (!is_open && !receipts_run_again(receipts, receipt, error))
            return false;
        g_string_append_printf(out, "`%.12s` of %s is %s.\n",
                               is_open ? receipt->commit_id : receipt->stale_by ?: receipt->commit_id, receipt->repo,
                               is_open ? "already being checked" : "being checked again");
    }
    return latest && store_commit(transaction, error);
}

/* A name is refused before its port is known, so one with no port is met by any. */
static bool is_allowed_now(const Rules *rules, const json_t *refused)
{
    for (guint i = 0; i < rules->hosts->len; i++) {
        const HostRule *rule = rules->hosts->pdata[i];
        g_autofree char *target = g_strdup_printf("%s:%d", rule->host, rule->port);
        if (json_array_has_text(refused, rule->host) || json_array_has_text(refused, target))
            return true;
    }
    return false;
}

bool receipts_repeat_allowed(Receipts *receipts, GError **error)
{
    enum { WEEK_MS = 7 * 24 * 3600 * 1000 };
    if (!setting_switch(receipts->config, SETTING_receipts))
        return true;
    g_autoptr(Rules) rules = rules_get(receipts->config);
    g_autoptr(GPtrArray) hindered = receipt_list_refused(receipts->store, now_ms() - WEEK_MS, error);
    for (guint i = 0; hindered && i < hindered->len; i++) {
        const Receipt *receipt = hindered->pdata[i];
        ReceiptRecord record;
        if (receipt_record_parse(receipt->record, &record, NULL) && record.outcome != OUTCOME_PASSED &&
            is_allowed_now(rules, record.lists[LIST_REFUSED].names) && !receipts_run_again(receipts, receipt, error))
            return false;
    }
    return hindered != NULL;
}
