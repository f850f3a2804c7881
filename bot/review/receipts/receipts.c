/* The queues that receipts go through. Preparing is apart from checking, so that a receipt which may not run never
 * waits for a check, and a remote that hangs takes no check's place. */
#include <unistd.h>

#include "base/log.h"
#include "bot/review/receipts/base_runs.h"
#include "bot/review/receipts/internal.h"

enum { DELETE_TIMEOUT_S = 60, MIN_CHECKS = 4 };

#define RULES_KEY "rules"

static void job_clear(ReceiptJob *job)
{
    row_free(job->thread);
    g_string_chunk_free(job->texts);
    json_decref(job->lists);
    notes_clear(&job->notes);
    g_string_free(job->output, TRUE);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ReceiptJob, job_clear)

static void cancel_run(void *queue, const char *key)
{
    work_queue_cancel(queue, key, NULL);
}

bool receipts_apply(Receipts *receipts, Receipt *receipt, const ReceiptEvent *event, bool *changed, GError **error)
{
    ReceiptState before = receipt->state;
    bool stepped = receipt_step(receipt, event);
    if (changed)
        *changed = stepped;
    if (stepped && !receipt_save(receipts->store, receipt, error))
        return false;
    if (receipt->state == before)
        return true;
    if (receipt->state != RECEIPT_DUE)
        store_queue_after_commit(receipts->store, receipts->reporting, receipt->mirror);
    if (receipt->state == RECEIPT_DUE)
        store_queue_after_commit(receipts->store, receipts->preparing, WORK_KEY(receipt->id));
    else if (receipt->state == RECEIPT_QUEUED)
        store_queue_after_commit(receipts->store, receipts->checking, WORK_KEY(receipt->thread));
    else if (receipt->state == RECEIPT_DROPPED && before == RECEIPT_DUE)
        store_after_commit(receipts->store, cancel_run, receipts->preparing, WORK_KEY(receipt->id));
    else if (receipt->state == RECEIPT_DROPPED && receipt->attempts > 0)
        store_after_commit(receipts->store, cancel_run, receipts->checking, WORK_KEY(receipt->thread));
    /* A dropped one makes no post, so nothing else would wake the turn that waits for it. */
    if (receipt->state == RECEIPT_DROPPED)
        conversations_changed(receipts->conversations);
    return true;
}

static bool apply_by_id(Receipts *receipts, int64_t id, const ReceiptEvent *event, bool *changed, GError **error)
{
    g_autoptr(Transaction) transaction = store_begin(receipts->store, error);
    g_autoptr(Receipt) receipt = transaction ? receipt_get(receipts->store, id, error) : NULL;
    return receipt && receipts_apply(receipts, receipt, event, changed, error) && store_commit(transaction, error);
}

static bool prepare(ReceiptJob *job, GError **error)
{
    g_autoptr(GError) why = NULL;
    if (!receipt_prepare(job, &why))
        return receipt_finish(job, OUTCOME_NOT_RUN, why, error);
    json_auto_t *record = receipt_record_format(&job->record);
    return apply_by_id(job->receipts, job->receipt->id, &(ReceiptEvent){RECEIPT_PREPARED, .record = record}, NULL,
                       error);
}

static bool check(ReceiptJob *job, GError **error)
{
    bool started = false;
    if (!apply_by_id(job->receipts, job->receipt->id, &(ReceiptEvent){.kind = RECEIPT_STARTED}, &started, error))
        return false;
    g_autoptr(GError) why = NULL;
    if (!started)
        fail(&why, ERROR_INTERRUPTED, "the check was cut off %d times", RECEIPT_MAX_ATTEMPTS);
    Outcome outcome = started ? receipt_run_check(job, &why) : OUTCOME_NOT_RUN;
    return receipt_finish(job, outcome, why, error);
}

/* A job has no deadline of its own, since each fetch and each command has one. */
static bool run_job(Receipts *receipts, const Receipt *receipt, Cancel *cancel, GError **error)
{
    g_auto(ReceiptJob) job = {.receipts = receipts,
                              .receipt = receipt,
                              .thread = thread_get(receipts->store, receipt->thread, error),
                              .texts = g_string_chunk_new(256),
                              .lists = json_array(),
                              .output = g_string_new(NULL),
                              .wait = wait_forever(cancel)};
    if (!job.thread)
        return false;
    g_autoptr(GError) unreadable = NULL;
    if (!receipt_record_parse(receipt->record, &job.record, &unreadable))
        return receipt_finish(&job, OUTCOME_NOT_RUN, unreadable, error);
    return receipt->state == RECEIPT_DUE ? prepare(&job, error) : check(&job, error);
}

/* What was deleted with its thread needs no more work. */
static double done_or_retry(const GError *error)
{
    if (!error || error_is(error, ERROR_NOT_FOUND))
        return WORK_DONE;
    log_warn("receipts will try again: %s", error->message);
    return WORK_FAILED;
}

static double prepare_one(void *data, const WorkItem *item)
{
    Receipts *receipts = data;
    g_autoptr(GError) error = NULL;
    g_autoptr(Receipt) receipt = receipt_get(receipts->store, work_item_id(item), &error);
    if (receipt && receipt->state == RECEIPT_DUE)
        run_job(receipts, receipt, item->cancel, &error);
    return done_or_retry(error);
}

static double check_next_of_thread(void *data, const WorkItem *item)
{
    Receipts *receipts = data;
    g_autoptr(GError) error = NULL;
    g_autoptr(GPtrArray) open = receipt_list_open(receipts->store, &error);
    for (guint i = 0; open && i < open->len; i++) {
        const Receipt *receipt = open->pdata[i];
        if (receipt->thread == work_item_id(item) && receipt->state == RECEIPT_QUEUED)
            return run_job(receipts, receipt, item->cancel, &error) ? 0 : done_or_retry(error);
    }
    return done_or_retry(error);
}

/* A push that was on its way when its turn was stopped gets no check either. */
static bool begin_after_turn(Receipts *receipts, int64_t id, GError **error)
{
    g_autoptr(Transaction) transaction = store_begin(receipts->store, error);
    g_autoptr(Receipt) receipt = transaction ? receipt_get(receipts->store, id, error) : NULL;
    return receipt &&
           (receipt->turn_was_stopped
                ? receipts_drop_stopped(receipts, receipt, error)
                : receipts_apply(receipts, receipt, &(ReceiptEvent){.kind = RECEIPT_WANTED}, NULL, error)) &&
           store_commit(transaction, error);
}

static double schedule_open(void *data, const WorkItem *item)
{
    Receipts *receipts = data;
    g_autoptr(GError) error = NULL;
    if (g_str_equal(item->key, RULES_KEY))
        return receipts_repeat_allowed(receipts, &error) ? WORK_DONE : done_or_retry(error);
    g_autoptr(GPtrArray) open = receipt_list_open(receipts->store, &error);
    for (guint i = 0; !error && i < open->len; i++) {
        const Receipt *receipt = open->pdata[i];
        if (receipt->state == RECEIPT_DUE)
            work_queue_add(receipts->preparing, WORK_KEY(receipt->id));
        else if (receipt->state == RECEIPT_QUEUED)
            work_queue_add(receipts->checking, WORK_KEY(receipt->thread));
        else if (!receipt->turn_is_running)
            begin_after_turn(receipts, receipt->id, &error);
    }
    return done_or_retry(error);
}

void receipts_wake(Receipts *receipts)
{
    store_queue_after_commit(receipts->store, receipts->scheduling, "all");
}

static void on_rules_changed(void *data)
{
    Receipts *receipts = data;
    store_queue_after_commit(receipts->store, receipts->scheduling, RULES_KEY);
}

void receipts_delete_workspace(Receipts *receipts, const WorkspaceRef *workspace, Wait wait)
{
    /* Deleting an installed tree takes seconds, which the receipt need not wait for. */
    if (receipts->has_service ||
        !workspace_delete(receipts->workspaces, workspace, wait_within(wait, DELETE_TIMEOUT_S), NULL))
        work_queue_add(receipts->deleting, WORK_KEY(workspace->id));
}

static double delete_leftover(void *data, const WorkItem *item)
{
    Receipts *receipts = data;
    g_autoptr(GError) error = NULL;
    g_autoptr(WorkspaceRef) workspace = workspace_ref_get(receipts->store, work_item_id(item), &error);
    if (workspace &&
        !workspace_delete(receipts->workspaces, workspace, wait_seconds(DELETE_TIMEOUT_S, item->cancel), &error))
        fail_prefix(&error, "deleting a check's workspace");
    return cancel_is_triggered(item->cancel) ? WORK_DONE : done_or_retry(error);
}

/* As many as threads get workspaces by default. Cores are no limit: a quick check should share them, and not wait. */
static unsigned max_checks(void)
{
    int64_t memory_gib = ((int64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE)) >> 30;
    return (unsigned)MAX(memory_gib, MIN_CHECKS);
}

Receipts *receipts_new(Store *store, Config *config, Conversations *conversations, Workspaces *workspaces, Repos *repos)
{
    Receipts *receipts = g_new(Receipts, 1);
    *receipts = (Receipts){
        store,
        config,
        conversations,
        workspaces,
        repos,
        .base_runs = base_runs_new(),
        .scheduling = work_queue_new(&(WorkQueueOptions){.work = schedule_open, .data = receipts}),
        .preparing = work_queue_new(&(WorkQueueOptions){.work = prepare_one, .data = receipts}),
        .checking = work_queue_new(&(WorkQueueOptions){check_next_of_thread, receipts, .max_threads = max_checks()}),
        .reporting = work_queue_new(&(WorkQueueOptions){.work = statuses_send_owed, .data = receipts}),
        .deleting = work_queue_new(&(WorkQueueOptions){.work = delete_leftover, .data = receipts}),
    };
    rules_watch(config, on_rules_changed, receipts);
    repos_watch(repos, &receipts_watcher, receipts);
    return receipts;
}

bool receipts_start(Receipts *receipts, GError **error)
{
    /* Listed before any check starts, so that none of them is in use. */
    g_autoptr(GArray) leftovers = workspace_refs_owned_by(receipts->store, OWNER_RECEIPT, error);
    if (!leftovers)
        return false;
    for (guint i = 0; i < leftovers->len; i++)
        work_queue_add(receipts->deleting, WORK_KEY(g_array_index(leftovers, int64_t, i)));
    receipts->has_service = true;
    receipts_wake(receipts);
    return statuses_schedule_owed(receipts, error) && receipts_allow(receipts, error) &&
           work_queue_start(receipts->scheduling, error);
}

bool receipts_allow(Receipts *receipts, GError **error)
{
    return work_queue_start(receipts->deleting, error) && work_queue_start(receipts->checking, error) &&
           work_queue_start(receipts->preparing, error) && work_queue_start(receipts->reporting, error);
}

void receipts_stop(Receipts *receipts)
{
    work_queue_stop(receipts->scheduling, NULL);
    work_queue_stop(receipts->preparing, NULL);
    work_queue_stop(receipts->checking, NULL);
    work_queue_stop(receipts->reporting, NULL);
    work_queue_stop(receipts->deleting, NULL);
}

void receipts_close(Receipts *receipts)
{
    receipts_stop(receipts);
    work_queue_free(receipts->scheduling);
    work_queue_free(receipts->preparing);
    work_queue_free(receipts->checking);
    work_queue_free(receipts->reporting);
    work_queue_free(receipts->deleting);
    base_runs_free(receipts->base_runs);
    g_free(receipts);
}
