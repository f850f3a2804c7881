#include "bot/triggers/pulls/poller.h"

#include <inttypes.h>

#include "base/log.h"
#include "bot/store/history.h"
#include "bot/triggers/pulls/conflicts.h"
#include "bot/triggers/pulls/feedback.h"

enum {
    VISIT_TIMEOUT_S = 180,
    QUIET_DIVISOR = 10, /* a pull request is polled every tenth of the time that it has been quiet */
    MAX_DOUBLINGS = 10,
    FAILURES_WORTH_TELLING = 3,
    IN_USE_RETRY_S = 2,
};

#define ALL_THREADS 0

struct PullPoller {
    Triggers *triggers;
    WorkQueue *scheduling; /* by thread, or ALL_THREADS: hands its pull requests to `polling` */
    WorkQueue *polling;    /* by mirror */
    WorkQueue *freeing;    /* by thread */
};

static int64_t ms_until_poll(Config *config, const Pull *pull)
{
    int64_t least_ms = setting_number(config, SETTING_pull_poll_s) * 1000;
    int64_t most_ms = MAX(setting_number(config, SETTING_pull_poll_max_s) * 1000, least_ms);
    int64_t interval_ms =
        pull->failures ? least_ms << MIN(pull->failures, MAX_DOUBLINGS) : (now_ms() - pull->active_ms) / QUIET_DIVISOR;
    /* The absolute value, so that a clock which is set back does not stop the polls. */
    return CLAMP(interval_ms, least_ms, most_ms) - ABS(now_ms() - pull->polled_ms);
}

/* Feedback waits while the thread is busy: a turn is about to change the branch, and would swallow the fix's message.
 */
static bool update(Triggers *triggers, LockedPull *pull, bool polling, GError **error)
{
    bool was_open = pull->row->state == PULL_OPEN;
    polling &= was_open && !forge_is_short_of_requests(pull->item.forge, pull->item.repo);
    if (polling && !locked_pull_fetch(pull, error))
        return false;
    /* A description that cannot be written must not hold up the rest. */
    g_autoptr(GError) undescribed = NULL;
    if (was_open)
        locked_pull_describe(pull, false, &undescribed);
    bool fixing = false;
    if (!auto_fix_advance(triggers, pull, &fixing, error))
        return false;
    bool is_idle = !fixing && pull->row->state == PULL_OPEN && !agent_is_busy(triggers->agent, pull->thread->id);
    /* Until Thimble has pushed to someone else's pull request, what happens there is their business. */
    if (polling && is_idle && (!pull->row->is_foreign || pull->row->pushed) &&
        !(feedback_collect(triggers, pull, error) && auto_fix_advance(triggers, pull, &fixing, error) &&
          conflicts_report(pull, error)))
        return false;
    return !undescribed || fail_take(error, &undescribed);
}

/* Once for each kind of fault. A pause or a revoked grant is an admin's wish, and no news. */
static void report_failure(Triggers *triggers, const Pull *pull, const GError *problem)
{
    if (error_is(problem, ERROR_PAUSED) || error_is(problem, ERROR_REPO_NOT_GRANTED) ||
        error_is(problem, ERROR_CHANNEL_NOT_ALLOWED))
        return;
    log_warn("following %s: %s", pull->url, problem->message);
    if (pull->failures + 1 != FAILURES_WORTH_TELLING)
        return;
    g_autoptr(Thread) thread = thread_get(triggers->store, pull->thread, NULL);
    history_record(triggers->store, &(HistoryEntry){pull->thread, THIMBLE, "pull.poll", pull->url, .refusal = problem});
    g_autofree char *key = g_strdup_printf("pull-%" PRId64 "-%s", pull->id, error_code_name(error_code(problem)));
    g_autoptr(GError) told = g_error_copy(problem);
    fail_prefix(&told, "following %s", pull->url);
    if (thread && !error_may_pass(problem))
        post_refusal(triggers->conversations, thread, key, told, NULL);
}

/* Fails only if the visit cannot be recorded. */
static bool visit(Triggers *triggers, const Pull *row, bool polling, Cancel *cancel, GError **error)
{
    g_autoptr(GError) problem = NULL;
    g_autoptr(LockedPull) pull =
        locked_pull_open(triggers->pulls, row->id, wait_seconds(VISIT_TIMEOUT_S, cancel), &problem);
    bool succeeded = pull && update(triggers, pull, polling, &problem);
    if (cancel_is_triggered(cancel))
        return true;
    if (!succeeded)
        report_failure(triggers, row, problem);
    return pull_record_visit(triggers->store, row, polling, succeeded, error);
}

static double retry(const GError *error)
{
    log_warn("following pull requests will be tried again: %s", error->message);
    return WORK_FAILED;
}

/* A new post may be a receipt, a screenshot or the end of a fix, so it earns a visit, though not a poll. */
static double poll_repository(void *data, const WorkItem *item)
{
    PullPoller *poller = data;
    g_autoptr(GError) error = NULL;
    g_autoptr(GPtrArray) rows = pull_list_unsettled(poller->triggers->store, item->key, &error);
    int64_t next_ms = INT64_MAX;
    for (guint i = 0; !error && i < rows->len && !cancel_is_triggered(item->cancel); i++) {
        const Pull *row = rows->pdata[i];
        int64_t due_ms = ms_until_poll(poller->triggers->config, row);
        if (row->state != PULL_OPEN && !row->is_being_fixed) {
            work_queue_add(poller->freeing, WORK_KEY(row->thread));
        } else if (due_ms <= 0 || (row->last_post != row->seen_post && !row->failures)) {
            visit(poller->triggers, row, due_ms <= 0, item->cancel, &error);
            next_ms = 0;
        } else {
            next_ms = MIN(next_ms, due_ms);
        }
    }
    return error ? retry(error) : next_ms == INT64_MAX ? WORK_DONE : (double)next_ms / 1000;
}

static bool workspace_is_wanted(void *data, const WorkspaceRef *workspace)
{
    Triggers *triggers = data;
    bool has_work = false;
    return agent_is_busy(triggers->agent, workspace->thread) ||
           !pull_thread_has_work(triggers->store, workspace->thread, &has_work, NULL) || has_work;
}

/* The workspace stays if work has gone on since, on a branch that has no pull request yet. If it cannot be removed
 * now, it expires like any other. */
static double free_workspace(void *data, const WorkItem *item)
{
    Triggers *triggers = data;
    g_autoptr(GError) error = NULL;
    bool has_work = false;
    g_autoptr(Thread) thread = thread_get(triggers->store, work_item_id(item), &error);
    if (!thread || !pull_thread_has_work(triggers->store, thread->id, &has_work, &error))
        return error_is(error, ERROR_NOT_FOUND) ? WORK_DONE : retry(error);
    g_autoptr(GError) problem = NULL;
    if (!has_work && !workspace_remove_unused(triggers->workspaces, &thread->workspace, workspace_is_wanted, triggers,
                                              wait_seconds(VISIT_TIMEOUT_S, item->cancel), &problem)) {
        if (error_is(problem, ERROR_CONFLICT) || cancel_is_triggered(item->cancel))
            return IN_USE_RETRY_S;
        log_warn("the workspace of thread %" PRId64 " is kept: %s", thread->id, problem->message);
    }
    return pull_settle_ended(triggers->store, thread->id, &error) ? WORK_DONE : retry(error);
}

static double schedule(void *data, const WorkItem *item)
{
    PullPoller *poller = data;
    Store *store = poller->triggers->store;
    int64_t thread = work_item_id(item);
    g_autoptr(GError) error = NULL;
    g_autoptr(GPtrArray) rows =
        thread == ALL_THREADS ? pull_list_unsettled(store, NULL, &error) : pull_list_for_thread(store, thread, &error);
    for (guint i = 0; rows && i < rows->len; i++) {
        const Pull *row = rows->pdata[i];
        if (!row->settled)
            work_queue_add(poller->polling, row->mirror);
    }
    return rows ? WORK_DONE : retry(error);
}

static void on_news(void *data, int64_t thread)
{
    PullPoller *poller = data;
    if (thread)
        work_queue_add(poller->scheduling, WORK_KEY(thread));
}

/* Also after a change of the rules, which hold the intervals. */
static void schedule_all(void *data)
{
    PullPoller *poller = data;
    work_queue_add(poller->scheduling, WORK_KEY(ALL_THREADS));
}

PullPoller *pull_poller_new(Triggers *triggers)
{
    PullPoller *poller = g_new(PullPoller, 1);
    *poller = (PullPoller){
        .triggers = triggers,
        .scheduling = work_queue_new(&(WorkQueueOptions){schedule, poller, .max_threads = 1}),
        .polling = work_queue_new(&(WorkQueueOptions){.work = poll_repository, .data = poller}),
        .freeing = work_queue_new(&(WorkQueueOptions){.work = free_workspace, .data = triggers}),
    };
    conversations_watch(triggers->conversations, on_news, poller);
    rules_watch(triggers->config, schedule_all, poller);
    return poller;
}

bool pull_poller_start(PullPoller *poller, GError **error)
{
    schedule_all(poller);
    return work_queue_start(poller->freeing, error) && work_queue_start(poller->polling, error) &&
           work_queue_start(poller->scheduling, error);
}

void pull_poller_stop(PullPoller *poller)
{
    work_queue_stop(poller->scheduling, NULL);
    work_queue_stop(poller->polling, NULL);
    work_queue_stop(poller->freeing, NULL);
}

void pull_poller_free(PullPoller *poller)
{
    pull_poller_stop(poller);
    work_queue_free(poller->scheduling);
    work_queue_free(poller->polling);
    work_queue_free(poller->freeing);
    g_free(poller);
}
