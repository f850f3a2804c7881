/* Storing and announcing a receipt's outcome. */
#include <inttypes.h>

#include "base/log.h"
#include "base/secret.h"
#include "bot/repos/access.h"
#include "bot/review/pulls/excerpt.h"
#include "bot/review/receipts/internal.h"
#include "bot/review/receipts/wording.h"
#include "bot/store/files.h"
#include "bot/store/history.h"
#include "bot/store/messages.h"
#include "bot/store/usage.h"

enum { MAX_NOTED_OUTPUT = 20000 };

static bool add_cost(ReceiptJob *job, GError **error)
{
    Store *store = job->receipts->store;
    Usage own = {.code_ms = job->record.code_ms, .repo = job->receipt->repo}, total;
    if ((own.code_ms && !usage_record(store, job->thread->id, job->receipt->turn, &own, error)) ||
        !usage_total(store, job->thread->id, 0, &total, error))
        return false;
    job->record.thread_micros = total.cost_micros;
    job->record.thread_code_ms = total.code_ms;
    return true;
}

static char *with_block(const char *words, const char *output)
{
    g_autofree char *block = *output ? text_code_block(output) : NULL;
    return g_strjoin("\n\n", words, block, NULL);
}

static char *cause_unless_named(const ReceiptRecord *record, const char *output)
{
    bool names_tests = record->lists[LIST_NEWLY_FAILING].count > 0 || record->lists[LIST_FAILING].count > 0 ||
                       record->lists[LIST_STILL_FAILING].count > 0;
    return log_cause(names_tests ? "" : output);
}

/* The output as a list of one file, or an empty list. A full disk must not keep the outcome back. */
static json_t *store_output(const ReceiptJob *job)
{
    json_t *files = json_array();
    g_autofree char *name = g_strdup_printf("receipt-%.12s.txt", job->receipt->commit_id);
    g_autoptr(GBytes) content = g_bytes_new_static(job->output->str, job->output->len);
    g_autoptr(GError) error = NULL;
    if (job->output->len > 0 &&
        json_array_append_new(files, files_add(job->receipts->store, name, content, &error)) < 0)
        log_warn("keeping the output of a check: %s", error->message);
    return files;
}

/* From what was stored, so that the thread and the pull request get the same words. */
static bool announce(const ReceiptJob *job, const Receipt *done, const json_t *files, const GError *why, GError **error)
{
    ReceiptRecord record;
    if (!receipt_record_parse(done->record, &record, error))
        return false;
    g_autofree char *words = wording_receipt(done, &record);
    g_autofree char *shortened = text_head_tail(job->output->str, MAX_NOTED_OUTPUT);
    g_autofree char *ending = cause_unless_named(&record, job->output->str);
    g_autofree char *posted = with_block(words, ending);
    g_autofree char *noted = with_block(words, shortened);
    g_autofree char *key = g_strdup_printf(POST_RECEIPT "%" PRId64, done->id);
    g_autofree char *subject =
        g_strdup_printf("%s %.12s: %s", done->repo, done->commit_id, outcome_name(record.outcome));
    history_record(job->receipts->store, &(HistoryEntry){done->thread, THIMBLE, "receipt", subject, done->record, why});
    return message_add_note(job->receipts->store, done->thread, noted, error) &&
           post_add(job->receipts->conversations, job->thread, &(Post){.key = key, .text = posted, .files = files},
                    error);
}

static bool store_outcome(const ReceiptJob *job, const json_t *files, const GError *why, GError **error)
{
    json_auto_t *record = receipt_record_format(&job->record);
    json_auto_t *masked = secret_mask_json(record);
    g_autoptr(Receipt) receipt = receipt_get(job->receipts->store, job->receipt->id, error);
    bool finished = false;
    return receipt &&
           receipts_apply(job->receipts, receipt, &(ReceiptEvent){RECEIPT_FINISHED, .record = masked}, &finished,
                          error) &&
           (!finished ||
            (announce(job, receipt, files, why, error) && receipts_resume_late(job->receipts, receipt, error)));
}

bool receipt_finish(ReceiptJob *job, Outcome outcome, const GError *why, GError **error)
{
    /* A check can take long, and the channel may have changed meanwhile. */
    g_auto(Access) access = access_find(job->receipts->repos, job->thread, AUDIENCE_KNOWN, job->wait);
    if (error_is(access.refusal, ERROR_CHANNEL_NOT_ALLOWED))
        g_string_truncate(job->output, 0);
    g_autofree char *masked = secret_mask(job->output->str);
    g_string_assign(job->output, masked);
    json_auto_t *files = store_output(job);
    job->record.outcome = outcome;
    if (why)
        job->record.why = (struct ReceiptProblem){error_code_name(error_code(why)), receipt_job_keep(job, why->message),
                                                  receipt_job_keep(job, error_next_step(why))};
    g_autoptr(Transaction) transaction = store_begin(job->receipts->store, error);
    return transaction && add_cost(job, error) &&
           (cancel_is_triggered(job->wait.cancel) || store_outcome(job, files, why, error)) &&
           store_commit(transaction, error);
}
