/* Each receipt as a commit status. The store says which are owed, so a restart or an outage only delays one. */
#include <inttypes.h>

#include "base/log.h"
#include "bot/repos/access.h"
#include "bot/review/receipts/internal.h"
#include "bot/review/receipts/wording.h"
#include "bot/store/history.h"
#include "git/forge/checks.h"

enum { SEND_TIMEOUT_S = 120 };

static ForgeCheckState state_of(Outcome outcome)
{
    if (outcome == OUTCOME_PASSED)
        return FORGE_CHECK_PASSED;
    return outcome == OUTCOME_NOT_RUN || outcome == OUTCOME_NO_CHECK ? FORGE_CHECK_INCONCLUSIVE : FORGE_CHECK_FAILED;
}

/* A forge has no way to take a status back, so a dropped receipt's stays pending. */
static char *describe(const Receipt *receipt, ForgeCheckState *state, GError **error)
{
    *state = FORGE_CHECK_PENDING;
    if (receipt->state == RECEIPT_QUEUED)
        return g_strdup("Running the check in a clean workspace");
    if (receipt->state == RECEIPT_DROPPED)
        return g_strdup(receipt->stale_by ? "Not checked: a later push replaced this commit"
                                          : "Not checked: it was stopped. Say !receipt in the thread to run it again");
    ReceiptRecord record;
    if (!receipt_record_parse(receipt->record, &record, error))
        return NULL;
    *state = state_of(record.outcome);
    return wording_summary(&record);
}

static bool send_status(Source *source, const Receipt *receipt, const Thread *thread, Wait wait, GError **error)
{
    ForgeStatus status = {
        .commit = receipt->commit_id, .url = thread->link, .is_abandoned = receipt->state == RECEIPT_DROPPED};
    g_autofree char *description = describe(receipt, &status.state, error);
    status.description = description;
    if (!description)
        return false;
    /* The forge is not asked for the name first: a write follows no redirect, and another repository that has taken
     * the name lacks the commit. */
    ForgeRepo repo = {source->full_name ?: source->forge_repo.name, source->forge_repo.id};
    g_autoptr(GError) cause = NULL;
    if (forge_set_status(source->forge, repo, &status, wait, &cause))
        return true;
    if (source->verified || error_may_pass(cause) || error_is(cause, ERROR_PERMISSION_DENIED))
        return fail_take(error, &cause);
    /* The repository may have been renamed. */
    return source_verify(source, wait, error) &&
           forge_set_status(source->forge, source_present_name(source), &status, wait, error);
}

static bool tell_thread(Receipts *receipts, const Receipt *receipt, const Thread *thread, GError **refusal,
                        GError **error)
{
    fail_prefix(refusal, "receipts are not shown as commit statuses on %s", receipt->repo);
    if (error_is(*refusal, ERROR_PERMISSION_DENIED) || error_is(*refusal, ERROR_NOT_FOUND))
        fail_next_step(refusal, "%s `!receipt` posts this one again.", error_next_step(*refusal));
    history_record(receipts->store,
                   &(HistoryEntry){receipt->thread, THIMBLE, "git.status", receipt->repo, .refusal = *refusal});
    g_autofree char *key = g_strdup_printf("status-%" PRId64 "-refused", receipt->id);
    return post_refusal(receipts->conversations, thread, key, *refusal, error);
}

static bool record_answer(Receipts *receipts, const Receipt *receipt, const Thread *thread, GError **refusal,
                          GError **error)
{
    bool is_news = false;
    g_autoptr(Transaction) transaction = store_begin(receipts->store, error);
    return transaction &&
           receipt_note_status_refusal(receipts->store, receipt->mirror, *refusal != NULL, &is_news, error) &&
           (!is_news || tell_thread(receipts, receipt, thread, refusal, error)) &&
           receipt_mark_reported(receipts->store, receipt, error) && store_commit(transaction, error);
}

static bool is_temporary(const GError *problem)
{
    return error_may_pass(problem) || error_is(problem, ERROR_PAUSED) || error_is(problem, ERROR_BAD_CREDENTIALS);
}

/* Fails if it is worth trying again. Where the rules no longer allow a write, none is owed. */
static bool report(Receipts *receipts, const Receipt *receipt, Wait wait, GError **error)
{
    /* A status could block a merge, and a review only comments. */
    if (receipt->review_base || (receipt->state == RECEIPT_DROPPED && receipt->reported != RECEIPT_QUEUED))
        return receipt_mark_reported(receipts->store, receipt, error);
    g_autoptr(Thread) thread = thread_get(receipts->store, receipt->thread, error);
    if (!thread)
        return false;
    g_auto(Access) access = access_find(receipts->repos, thread, AUDIENCE_KNOWN, wait);
    if (access.refusal && (access.uncertain || is_temporary(access.refusal)))
        return fail_take(error, &access.refusal);
    g_autoptr(GError) problem = NULL;
    g_autoptr(Source) source =
        access.refusal ? NULL
                       : source_open(receipts->repos, thread_grantee(thread), receipt->repo, true, wait, &problem);
    bool is_owed = source && source->forge && g_str_equal(source->mirror, receipt->mirror);
    if (is_owed)
        send_status(source, receipt, thread, wait, &problem);
    if (is_temporary(problem))
        return fail_take(error, &problem);
    return is_owed ? record_answer(receipts, receipt, thread, &problem, error)
                   : receipt_mark_reported(receipts->store, receipt, error);
}

/* A commit's statuses go in order, so that an old one never replaces a newer one. */
double statuses_send_owed(void *data, const WorkItem *item)
{
    Receipts *receipts = data;
    g_autoptr(GError) error = NULL;
    g_autoptr(GPtrArray) owed = receipt_list_unreported(receipts->store, item->key, &error);
    g_autoptr(GPtrArray) held = g_ptr_array_new();
    for (guint i = 0; owed && i < owed->len && !cancel_is_triggered(item->cancel); i++) {
        const Receipt *receipt = owed->pdata[i];
        if (g_ptr_array_find_with_equal_func(held, receipt->commit_id, g_str_equal, NULL) ||
            !report(receipts, receipt, wait_seconds(SEND_TIMEOUT_S, item->cancel), error ? NULL : &error))
            g_ptr_array_add(held, receipt->commit_id);
    }
    if (error && item->failures == 0 && !cancel_is_triggered(item->cancel))
        log_warn("a commit status has to wait: %s", error->message);
    return error ? WORK_FAILED : WORK_DONE;
}

bool statuses_schedule_owed(Receipts *receipts, GError **error)
{
    g_autoptr(GPtrArray) owed = receipt_list_unreported(receipts->store, NULL, error);
    for (guint i = 0; owed && i < owed->len; i++)
        work_queue_add(receipts->reporting, ((const Receipt *)owed->pdata[i])->mirror);
    return owed != NULL;
}
