/* Two workers take the receipts in the order of their pushes. The first reads the change and ends those that may not
 * run, so that these never wait for a check; the second has the workspace. */
#include "base/log.h"
#include "base/task.h"
#include "bot/review/receipts/internal.h"

enum { RETRY_S = 5, MAX_ATTEMPTS = 5 };

static void wake_shifts(void *data, const char *key G_GNUC_UNUSED)
{
    Receipts *receipts = data;
    HOLD(&receipts->lock);
    receipts->wakes++;
    pthread_cond_broadcast(&receipts->woken);
}

void receipts_wake(Receipts *receipts)
{
    store_after_commit(receipts->store, wake_shifts, receipts, NULL);
}

void receipts_abandon(Receipts *receipts, int64_t id)
{
    HOLD(&receipts->lock);
    for (size_t i = 0; i < G_N_ELEMENTS(receipts->shifts); i++)
        if (receipts->shifts[i].current == id)
            cancel_trigger(receipts->shifts[i].cancel, NULL);
}

/* What a shutdown cut off has no outcome: the next start takes it up again. */
static bool conclude(Receipt *receipt, Outcome outcome, const GError *why, GError **error)
{
    if (cancel_is_triggered(receipt->receipts->closing))
        return true;
    if (why)
        json_object_set_new(receipt->record, "why", error_to_json(why));
    return ledger_finish(receipt, outcome, error);
}

static json_t *next_to_survey(Store *store, GError **error)
{
    return store_row(store, error,
                     "SELECT * FROM receipts WHERE " RECEIPT_IS_OPEN " AND (state = 'due' OR state = 'pushed' AND NOT"
                     " EXISTS (SELECT 1 FROM turns WHERE turns.id = turn AND outcome IS NULL)) ORDER BY id");
}

static bool survey(Receipt *receipt, GError **error)
{
    g_autoptr(GError) why = NULL;
    if (!survey_receipt(receipt, &why))
        return conclude(receipt, OUTCOME_NOT_RUN, why, error);
    bool queued = store_exec(receipt->receipts->store, error,
                             "UPDATE receipts SET state = 'queued', record = ? WHERE id = ? AND " RECEIPT_IS_OPEN,
                             sql_json(receipt->record), sql_int(receipt->id));
    receipts_wake(receipt->receipts);
    return queued;
}

static json_t *next_to_check(Store *store, GError **error)
{
    return store_row(store, error, "SELECT * FROM receipts WHERE " RECEIPT_IS_OPEN " AND state = 'queued' ORDER BY id");
}

static bool check(Receipt *receipt, GError **error)
{
    json_auto_t *row =
        store_row(receipt->receipts->store, error,
                  "UPDATE receipts SET attempts = attempts + 1 WHERE id = ? AND state = 'queued' RETURNING attempts",
                  sql_int(receipt->id));
    if (!json_is_object(row))
        return row != NULL;
    g_autoptr(GError) why = NULL;
    /* A check that brings the machine down must not do so at every start. */
    if (json_get_int(row, "attempts", 0) > MAX_ATTEMPTS) {
        fail(&why, ERROR_INTERRUPTED, "the check was cut off %d times", MAX_ATTEMPTS);
        return conclude(receipt, OUTCOME_NOT_RUN, why, error);
    }
    Outcome outcome = checker_run(receipt, &why);
    return conclude(receipt, outcome, why, error);
}

static const Stage stages[] = {
    {NULL, next_to_survey, survey},
    {checker_clear_leftovers, next_to_check, check},
};

static void set_current(Shift *shift, int64_t id, Cancel *cancel)
{
    HOLD(&shift->receipts->lock);
    shift->current = id;
    shift->cancel = cancel;
    if (cancel && cancel_is_triggered(shift->receipts->closing))
        cancel_trigger(cancel, NULL);
}

/* It has no deadline of its own, since each fetch and each command has one. */
static bool work_on(Shift *shift, const json_t *row, GError **error)
{
    g_autoptr(Thread) thread = thread_get(shift->receipts->store, json_get_int(row, "thread", 0), error);
    if (!thread)
        return false;
    g_autoptr(Cancel) cancel = cancel_new();
    g_autoptr(GString) output = g_string_new(NULL);
    Receipt receipt = {.receipts = shift->receipts,
                       .row = row,
                       .id = json_get_int(row, "id", 0),
                       .repo = json_get_text(row, "repo", ""),
                       .branch = json_get_text(row, "branch", ""),
                       .commit = json_get_text(row, "commit_id", ""),
                       .thread = thread,
                       .record = json_object_get(row, "record"),
                       .output = output,
                       .wait = wait_forever(cancel)};
    set_current(shift, receipt.id, cancel);
    bool worked = shift->stage->work(&receipt, error);
    set_current(shift, 0, NULL);
    return worked;
}

/* Returns the count of wakes, once it is no longer `seen` or the wait is over. */
static uint64_t await_wake(Receipts *receipts, uint64_t seen, Wait wait)
{
    HOLD(&receipts->lock);
    while (receipts->wakes == seen && wait_condition(&receipts->woken, &receipts->lock, wait, NULL))
        continue;
    return receipts->wakes;
}

static void run_shift(void *data)
{
    Shift *shift = data;
    Receipts *receipts = shift->receipts;
    Wait running = wait_forever(receipts->closing);
    if (shift->stage->prepare)
        shift->stage->prepare(shift->receipts, running);
    for (uint64_t seen = 0; wait_check(running, NULL);) {
        g_autoptr(GError) error = NULL;
        json_auto_t *row = shift->stage->next(shift->receipts->store, &error);
        if (json_is_null(row)) {
            seen = await_wake(receipts, seen, running);
        } else if (!row || !work_on(shift, row, &error)) {
            log_error("receipts will try again in %d s: %s", RETRY_S, error->message);
            wait_sleep(RETRY_S, running, NULL);
        }
    }
}

Receipts *receipts_new(Store *store, Config *config, Conversations *conversations, Workspaces *workspaces, Repos *repos)
{
    Receipts *receipts = g_new(Receipts, 1);
    *receipts = (Receipts){store,
                           config,
                           conversations,
                           workspaces,
                           repos,
                           .lock = PTHREAD_MUTEX_INITIALIZER,
                           .woken = PTHREAD_COND_INITIALIZER,
                           .closing = cancel_new()};
    repos_watch(receipts->repos, &ledger_watcher, receipts);
    return receipts;
}

bool receipts_start(Receipts *receipts, GError **error)
{
    G_STATIC_ASSERT(G_N_ELEMENTS(stages) == G_N_ELEMENTS(receipts->shifts));
    for (size_t i = 0; i < G_N_ELEMENTS(stages); i++) {
        Shift *shift = &receipts->shifts[i];
        shift->receipts = receipts;
        shift->stage = &stages[i];
        if (!(shift->task = task_start(run_shift, shift, error)))
            return false;
    }
    return true;
}

static void cancel_all(Receipts *receipts)
{
    HOLD(&receipts->lock);
    cancel_trigger(receipts->closing, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(receipts->shifts); i++)
        if (receipts->shifts[i].cancel)
            cancel_trigger(receipts->shifts[i].cancel, NULL);
    pthread_cond_broadcast(&receipts->woken);
}

void receipts_stop(Receipts *receipts)
{
    cancel_all(receipts);
    for (size_t i = 0; i < G_N_ELEMENTS(receipts->shifts); i++)
        task_join(g_steal_pointer(&receipts->shifts[i].task));
}

void receipts_close(Receipts *receipts)
{
    receipts_stop(receipts);
    cancel_unref(receipts->closing);
    g_free(receipts);
}
