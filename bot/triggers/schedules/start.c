/* The request waits until Slack has shown the first post, so nothing is spent on a run that nobody could see. */
#include "bot/triggers/schedules/start.h"

#include "base/dialect.h"
#include "base/error.h"
#include "base/json.h"
#include "base/log.h"
#include "base/text.h"
#include "bot/store/schedules.h"
#include "bot/triggers/automation_run.h"

#define FIRST_LOOK_S 0.05

enum { LAST_LOOK_S = 30, MAX_TASK_SHOWN = 600, REST_H = 6 };

typedef struct {
    Triggers *triggers;
    const Automation *schedule;
    const ScheduleState *state;
    const char *address;
    Cancel *cancel;
    bool rests; /* each try at a channel that takes no posts leaves a thread behind, so the next waits REST_H */
} Start;

static bool is_news(const Start *start, const GError *problem)
{
    json_auto_t *now = error_to_json(problem);
    return !json_equal(now, start->state->problem);
}

/* `problem` is NULL for a run that has begun. The history gets each problem once, however many runs it stops. */
static bool finish(const Start *start, const GError *problem, GError **error)
{
    Store *store = start->triggers->store;
    g_autoptr(Transaction) transaction = store_begin(store, error);
    g_autoptr(ScheduleState) stored = NULL;
    if (!transaction || !schedule_state_find(store, start->state->name, &stored, error))
        return false;
    if (!stored || g_strcmp0(stored->pending, start->state->pending) != 0)
        return true;
    json_auto_t *described = problem ? error_to_json(problem) : NULL;
    ScheduleState state = *stored;
    state.pending = NULL;
    state.problem = described;
    if (start->rests) {
        state.planned_ms = now_ms() + (int64_t)REST_H * 3600 * 1000;
        state.due_ms = 0;
    }
    if (problem && is_news(start, problem))
        automation_record(store, start->schedule, "start", 0, problem);
    return schedule_state_save(store, &state, error) && store_commit(transaction, error);
}

static bool refuse(const Start *start, const GError *problem, GError **error)
{
    if (!is_news(start, problem))
        return finish(start, problem, error);
    g_autofree char *why = post_format_refusal(problem);
    g_autofree char *title = g_strdup_printf("The schedule %s did not run", start->schedule->name);
    g_autofree char *text =
        g_strdup_printf("**%s.**\n%s\n\nIt will try again each time it is due, without saying this again.", title, why);
    Incoming notice = {.surface = "slack",
                       .address = start->address,
                       .channel = start->schedule->channel,
                       .opening = text,
                       .from = PRINCIPAL_THIMBLE,
                       .text = title};
    g_autoptr(Thread) thread = agent_open_thread(start->triggers->agent, &notice, error);
    return thread && finish(start, problem, error);
}

static bool open_thread(const Start *start, GError **error)
{
    const Automation *schedule = start->schedule;
    g_autofree char *shortened = text_clip(schedule->task, MAX_TASK_SHOWN), *task = text_code_block(shortened);
    g_autofree char *when = automation_describe_when(schedule);
    g_autofree char *title = g_strdup_printf("%s: %s", schedule->name, schedule->task);
    g_autofree char *headline =
        g_strdup_printf("**The schedule %s**, %s (%s):\n%s", schedule->name, when, schedule->zone, task);
    g_autoptr(Thread) thread = automation_open(start->triggers, schedule, start->address, NULL, title, headline, error);
    return thread != NULL;
}

static bool submit(const Start *start, const Thread *thread, GError **error)
{
    const Automation *schedule = start->schedule;
    g_auto(GStrv) pulls = runs_open_pulls(start->triggers->store, schedule->id, error);
    if (!pulls)
        return false;
    g_autofree char *list = g_strjoinv(" ", pulls);
    g_autofree char *request = g_strdup_printf(
        "This is a run of the schedule %s, which an admin has set up. Nobody is waiting to answer a question, so do "
        "what you can and end with a short report. If there is nothing to do, say so in one line.%s%s\n\nThe task:\n%s",
        schedule->name,
        *list ? dialect_text("\nDo not repeat these pull requests of earlier runs, which are still open: ") : "", list,
        schedule->task);
    return automation_submit(start->triggers, schedule, thread, request, NULL, error) && finish(start, NULL, error);
}

/* Sets `*again_s` while Slack has neither shown nor refused the first post. */
static bool await_first_post(const Start *start, const Thread *thread, double *again_s, GError **error)
{
    json_auto_t *refusal = NULL;
    g_autoptr(GPtrArray) posts = posts_after(start->triggers->store, thread->id, 0, error);
    if (!posts || !posts_first_refusal(start->triggers->store, thread->id, &refusal, error))
        return false;
    if (!refusal) {
        int64_t waited_ms = posts->len ? now_ms() - ((const PostRow *)posts->pdata[0])->created_ms : INT64_MAX;
        *again_s = CLAMP((double)waited_ms / 10000, FIRST_LOOK_S, LAST_LOOK_S);
        return true;
    }
    g_autoptr(GError) problem = NULL;
    fail_from_json(&problem, refusal);
    fail_prefix(&problem, "it cannot post in its channel, %s", start->schedule->channel);
    fail_next_step(&problem,
                   "Invite Thimble there and use `thimble schedule run %s`, or choose another channel. Until then it "
                   "tries at most every %d hours.",
                   start->schedule->name, REST_H);
    Start resting = *start;
    resting.rests = true;
    return finish(&resting, problem, error);
}

static bool take_step(const Start *start, double *again_s, GError **error)
{
    g_autoptr(GError) missing = NULL, problem = NULL;
    g_autoptr(Thread) thread = thread_find(start->triggers->store, "slack", start->address, &missing);
    if (missing && !error_is(missing, ERROR_NOT_FOUND))
        return fail_take(error, &missing);
    bool is_run = thread && g_str_equal(thread->requester, start->schedule->id);
    if (is_run)
        return thread_is_placed(thread) ? submit(start, thread, error)
                                        : await_first_post(start, thread, again_s, error);
    bool admitted = automation_admit(start->triggers, start->schedule, start->cancel, &problem);
    if (cancel_is_triggered(start->cancel) || error_is(problem, ERROR_PAUSED))
        return true;
    if (!admitted)
        return error_may_pass(problem) ? fail_take(error, &problem) : refuse(start, problem, error);
    /* The thread is a refusal's, from just before a restart. */
    if (thread)
        return finish(start, NULL, error);
    *again_s = FIRST_LOOK_S;
    return open_thread(start, error);
}

static bool advance(Triggers *triggers, const WorkItem *item, double *again_s, GError **error)
{
    g_autoptr(Rules) rules = rules_get(triggers->config);
    const Automation *schedule = automation_find(rules, AUTOMATION_SCHEDULE, item->key, NULL);
    g_autoptr(ScheduleState) state = NULL;
    if (!schedule_state_find(triggers->store, item->key, &state, error))
        return false;
    if (!schedule || !state || !state->pending || schedule->paused || automation_is_held(rules, schedule))
        return true;
    g_autofree char *address = thread_opening_address(schedule->channel, state->pending);
    return take_step(&(Start){triggers, schedule, state, address, .cancel = item->cancel}, again_s, error);
}

double schedule_start_pending(Triggers *triggers, const WorkItem *item)
{
    double again_s = WORK_DONE;
    g_autoptr(GError) error = NULL;
    if (advance(triggers, item, &again_s, &error))
        return again_s;
    log_warn("a run of the schedule %s has to wait: %s", item->key, error->message);
    return WORK_FAILED;
}
