#include "bot/triggers/pulls/watch.h"

#include <inttypes.h>

#include "base/log.h"
#include "base/task.h"
#include "bot/agent/agent.h"
#include "bot/review/pulls/report.h"
#include "bot/store/history.h"
#include "bot/triggers/pulls/feedback.h"

#define TICK_S 0.5

enum {
    VISIT_TIMEOUT_S = 180,
    QUIET_DIVISOR = 10, /* a pull request is polled every tenth of the time that it has been quiet */
    MAX_DOUBLINGS = 10,
    FAILURES_WORTH_TELLING = 3,
};

struct PullWatch {
    Triggers *triggers;
    Cancel *stopping;
    Task *task;
};

static bool is_due(Triggers *triggers, const json_t *row)
{
    int64_t least_ms = setting_number(triggers->config, SETTING_pull_poll_s) * 1000;
    int64_t most_ms = MAX(setting_number(triggers->config, SETTING_pull_poll_max_s) * 1000, least_ms);
    int64_t failures = json_get_int(row, "failures", 0);
    int64_t interval_ms = failures ? least_ms << MIN(failures, MAX_DOUBLINGS)
                                   : (now_ms() - json_get_int(row, "active_ms", 0)) / QUIET_DIVISOR;
    /* The absolute value, so that a clock which is set back does not stop the polls. */
    return ABS(now_ms() - json_get_int(row, "polled_ms", 0)) >= CLAMP(interval_ms, least_ms, most_ms);
}

/* Feedback waits while the thread is busy: a turn is about to change the branch, and would swallow the round. */
static bool look(Triggers *triggers, Followed *pull, bool polling, GError **error)
{
    polling &= followed_is_open(pull) && !forge_is_short_of_requests(pull->item.forge, pull->item.repo);
    bool was_open = followed_is_open(pull);
    if (polling && !followed_fetch(pull, error))
        return false;
    /* A description that cannot be written must not hold up the rest. */
    g_autoptr(GError) undescribed = NULL;
    if (was_open)
        followed_describe(pull, false, &undescribed);
    bool in_round = false;
    if (!rounds_advance(triggers, pull, &in_round, error))
        return false;
    bool is_idle = !in_round && followed_is_open(pull) && !agent_is_busy(triggers->agent, pull->thread->id);
    if (polling && is_idle &&
        !(feedback_collect(triggers, pull, error) && rounds_advance(triggers, pull, &in_round, error)))
        return false;
    return !undescribed || fail_take(error, &undescribed);
}

/* Once for each kind of fault. A pause or a revoked grant is an admin's wish, and no news. */
static void tell_of_trouble(Triggers *triggers, const json_t *row, const GError *problem)
{
    const char *url = json_get_text(row, "url", "");
    if (error_is(problem, ERROR_PAUSED) || error_is(problem, ERROR_REPO_NOT_GRANTED))
        return;
    log_warn("following %s: %s", url, problem->message);
    if (json_get_int(row, "failures", 0) + 1 != FAILURES_WORTH_TELLING)
        return;
    g_autoptr(Thread) thread = thread_get(triggers->store, json_get_int(row, "thread", 0), NULL);
    history_record(triggers->store,
                   &(HistoryEntry){json_get_int(row, "thread", 0), "thimble", "pull.poll", url, .refusal = problem});
    g_autofree char *key =
        g_strdup_printf("pull-%" PRId64 "-%s", json_get_int(row, "id", 0), error_code_name(error_code(problem)));
    g_autoptr(GError) told = g_error_copy(problem);
    fail_prefix(&told, "following %s", url);
    if (thread && !report_may_pass(problem))
        post_refusal(triggers->conversations, thread, key, told, NULL);
}

static void visit(PullWatch *watch, const json_t *row, bool polling)
{
    Triggers *triggers = watch->triggers;
    int64_t id = json_get_int(row, "id", 0);
    g_autoptr(GError) problem = NULL;
    g_autoptr(Followed) pull =
        followed_open(triggers->pulls, id, wait_seconds(VISIT_TIMEOUT_S, watch->stopping), &problem);
    bool succeeded = pull && look(triggers, pull, polling, &problem);
    if (cancel_is_triggered(watch->stopping))
        return;
    store_exec(triggers->store, NULL,
               "UPDATE pulls SET polled_ms = iif(?2, ?1, polled_ms), failures = iif(?3, 0, failures + 1),"
               " active_ms = iif(seen_post = ?4, active_ms, ?1), seen_post = ?4 WHERE id = ?5",
               sql_int(now_ms()), sql_int(polling || !succeeded), sql_int(succeeded),
               sql_int(json_get_int(row, "last_post", 0)), sql_int(id));
    if (!succeeded)
        tell_of_trouble(triggers, row, problem);
}

/* The workspace stays if work has gone on since, on a branch that has no pull request yet. If it cannot be removed
 * now, it expires like any other. */
static void free_workspace(PullWatch *watch, int64_t thread_id)
{
    Triggers *triggers = watch->triggers;
    json_auto_t *wanted = store_row(
        triggers->store, NULL,
        "SELECT 1 FROM pulls WHERE thread = ?1 AND state = 'open' UNION ALL SELECT 1 FROM checkouts WHERE workspace ="
        " (SELECT workspaces.id FROM threads JOIN workspaces ON name = workspace WHERE threads.id = ?1)"
        " AND mirror IN (SELECT mirror FROM pulls WHERE thread = ?1)"
        " AND branch NOT IN (SELECT branch FROM pulls WHERE thread = ?1)",
        sql_int(thread_id));
    g_autoptr(Thread) thread = json_is_null(wanted) ? thread_get(triggers->store, thread_id, NULL) : NULL;
    g_autoptr(GError) problem = NULL;
    if (agent_is_busy(triggers->agent, thread_id))
        return;
    if (thread && !workspace_remove_unused(triggers->workspaces, &thread->workspace, NULL, NULL,
                                           wait_seconds(VISIT_TIMEOUT_S, watch->stopping), &problem))
        log_warn("the workspace of thread %" PRId64 " is kept: %s", thread_id, problem->message);
    if (!cancel_is_triggered(watch->stopping))
        store_exec(triggers->store, NULL,
                   "UPDATE pulls SET settled = 1 WHERE thread = ? AND state != 'open'"
                   " AND id NOT IN (SELECT pull FROM pull_rounds WHERE NOT answered)",
                   sql_int(thread_id));
}

/* A new post may be a receipt, a screenshot or a round's end, so it earns a visit, though not a poll. */
static void tick(PullWatch *watch)
{
    json_auto_t *rows =
        store_rows(watch->triggers->store, NULL,
                   "SELECT id, thread, url, state, polled_ms, active_ms, failures, seen_post,"
                   " (SELECT coalesce(max(id), 0) FROM posts WHERE thread = pulls.thread) AS last_post,"
                   " EXISTS (SELECT 1 FROM pull_rounds WHERE pull = pulls.id AND NOT answered) AS in_round"
                   " FROM pulls WHERE NOT settled");
    for (size_t i = 0; i < json_array_size(rows) && !cancel_is_triggered(watch->stopping); i++) {
        const json_t *row = json_array_get(rows, i);
        bool due = is_due(watch->triggers, row);
        bool has_news =
            json_get_int(row, "last_post", 0) != json_get_int(row, "seen_post", 0) && !json_get_int(row, "failures", 0);
        if (!g_str_equal(json_get_text(row, "state", ""), "open") && !json_get_int(row, "in_round", 0))
            free_workspace(watch, json_get_int(row, "thread", 0));
        else if (due || has_news)
            visit(watch, row, due);
    }
}

static void run(void *data)
{
    PullWatch *watch = data;
    while (wait_sleep(TICK_S, wait_forever(watch->stopping), NULL))
        tick(watch);
}

PullWatch *pull_watch_start(Triggers *triggers, GError **error)
{
    PullWatch *watch = g_new(PullWatch, 1);
    *watch = (PullWatch){.triggers = triggers, .stopping = cancel_new()};
    watch->task = task_start(run, watch, error);
    if (!watch->task)
        g_clear_pointer(&watch, pull_watch_stop);
    return watch;
}

void pull_watch_stop(PullWatch *watch)
{
    cancel_trigger(watch->stopping, NULL);
    task_join(watch->task);
    cancel_unref(watch->stopping);
    g_free(watch);
}
