/* A run that is due is first stored as pending, together with the next one's time. start.c takes it from there. */
#include "bot/triggers/schedules/scheduler.h"

#include <inttypes.h>

#include "base/error.h"
#include "base/log.h"
#include "base/work_queue.h"
#include "bot/policy/automation_rights.h"
#include "bot/store/schedules.h"
#include "bot/triggers/automation_run.h"
#include "bot/triggers/schedules/clock.h"
#include "bot/triggers/schedules/start.h"

/* The timer's key. The others are the names of schedules with a pending run. */
#define TIMER "*"

/* The timer does not see the clock being set, or the machine sleeping, so it looks this often. */
enum { MAX_SLEEP_MS = 5 * 60 * 1000, MAX_STARTING = 8 };

struct Scheduler {
    Triggers *triggers;
    WorkQueue *queue;
};

static bool check_none_going(Store *store, const Automation *schedule, const ScheduleState *state, GError **error)
{
    bool going = state->pending != NULL;
    return (going || runs_find_going(store, schedule->id, &going, error)) &&
           (!going || fail(error, ERROR_CONFLICT,
                           "the last run of %s has not ended" NEXT_STEP "Wait for it, or say `stop` in its thread.",
                           schedule->name));
}

static bool store_pending(Scheduler *scheduler, ScheduleState state, int64_t due_ms, GError **error)
{
    g_autofree char *key = g_strdup_printf("schedule-%s-%" PRId64, state.name, due_ms);
    state.pending = key;
    state.skipped = 0;
    store_queue_after_commit(scheduler->triggers->store, scheduler->queue, state.name);
    return schedule_state_save(scheduler->triggers->store, &state, error);
}

/* Of the runs that one long run displaces, the history gets the first. */
static bool claim_run(Scheduler *scheduler, const Automation *schedule, ScheduleState state, int64_t due_ms,
                      GError **error)
{
    Store *store = scheduler->triggers->store;
    g_autoptr(GError) refusal = NULL;
    if (check_none_going(store, schedule, &state, &refusal))
        return store_pending(scheduler, state, due_ms, error);
    if (!error_is(refusal, ERROR_CONFLICT))
        return fail_take(error, &refusal);
    if (state.skipped++ == 0)
        automation_record(store, schedule, "start", 0, refusal);
    return schedule_state_save(store, &state, error);
}

/* A change of its times or channel, its own pause and the end of that all begin afresh, so nothing from before is made
 * up for. */
static bool advance(Scheduler *scheduler, const Automation *schedule, const ScheduleState *stored, bool held,
                    int64_t *due_ms, GError **error)
{
    Store *store = scheduler->triggers->store;
    int64_t now = now_ms();
    g_autofree char *timing =
        schedule->paused ? g_strdup("paused") : g_strjoin(" ", schedule->when, schedule->zone, schedule->channel, NULL);
    ScheduleState state = stored ? *stored : (ScheduleState){.name = (char *)schedule->name};
    bool is_new = g_strcmp0(state.timing, timing) != 0;
    ScheduleClock clock = is_new ? (ScheduleClock){.planned_ms = now} : (ScheduleClock){state.planned_ms, state.due_ms};
    Timetable table;
    /* A zone that the machine lacks is for automation_check to report. */
    g_autoptr(GTimeZone) zone =
        !schedule->paused && schedule_clock_is_behind(clock, now, held) ? timetable_zone(schedule->zone, NULL) : NULL;
    if (zone && !timetable_parse(schedule->when, &table, error))
        return false;
    int64_t run_ms = zone ? schedule_clock_advance(&clock, &table, zone, now, held) : 0;
    state.timing = timing;
    state.planned_ms = clock.planned_ms;
    state.due_ms = *due_ms = clock.due_ms;
    if (state.pending)
        store_queue_after_commit(store, scheduler->queue, state.name);
    return run_ms ? claim_run(scheduler, schedule, state, run_ms, error)
                  : !(is_new || zone) || schedule_state_save(store, &state, error);
}

/* By name. Those whose schedule has left the rules are deleted. */
static GHashTable *index_states(Store *store, const Rules *rules, const GPtrArray *states, GError **error)
{
    g_autoptr(GHashTable) by_name = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < states->len; i++) {
        ScheduleState *state = states->pdata[i];
        g_hash_table_insert(by_name, state->name, state);
        if (!automation_find(rules, AUTOMATION_SCHEDULE, state->name, NULL) &&
            !schedule_state_delete(store, state->name, error))
            return NULL;
    }
    return g_steal_pointer(&by_name);
}

/* Sets `*next_ms` to the earliest time that is due, or to INT64_MAX. The rules are read inside the transaction, so of
 * two calls at once the later has the newer. */
static bool advance_all(Scheduler *scheduler, int64_t *next_ms, GError **error)
{
    Store *store = scheduler->triggers->store;
    g_autoptr(Transaction) transaction = store_begin(store, error);
    g_autoptr(GPtrArray) states = transaction ? schedule_states_list(store, error) : NULL;
    g_autoptr(Rules) rules = rules_get(scheduler->triggers->config);
    g_autoptr(GHashTable) by_name = states ? index_states(store, rules, states, error) : NULL;
    *next_ms = INT64_MAX;
    for (guint i = 0; by_name && i < rules->automations->len; i++) {
        const Automation *schedule = automation_at(rules, i);
        bool held = automation_is_held(rules, schedule);
        int64_t due_ms = 0;
        if (schedule->kind == AUTOMATION_SCHEDULE &&
            !advance(scheduler, schedule, g_hash_table_lookup(by_name, schedule->name), held, &due_ms, error))
            return false;
        if (due_ms && !held)
            *next_ms = MIN(*next_ms, due_ms);
    }
    return by_name && store_commit(transaction, error);
}

static double tick(Scheduler *scheduler)
{
    int64_t next_ms = 0;
    g_autoptr(GError) error = NULL;
    if (!advance_all(scheduler, &next_ms, &error)) {
        log_warn("the schedules have to wait: %s", error->message);
        return WORK_FAILED;
    }
    int64_t sleep_ms = next_ms - now_ms() + 1;
    return next_ms == INT64_MAX ? WORK_DONE : (double)CLAMP(sleep_ms, 0, MAX_SLEEP_MS) / 1000;
}

static double work(void *data, const WorkItem *item)
{
    Scheduler *scheduler = data;
    return g_str_equal(item->key, TIMER) ? tick(scheduler) : schedule_start_pending(scheduler->triggers, item);
}

static void follow_rules(void *data)
{
    Scheduler *scheduler = data;
    double again_s = tick(scheduler);
    if (again_s >= 0 || again_s <= WORK_FAILED)
        work_queue_add_after(scheduler->queue, TIMER, MAX(again_s, 0));
}

Scheduler *scheduler_new(Triggers *triggers)
{
    Scheduler *scheduler = g_new(Scheduler, 1);
    *scheduler =
        (Scheduler){triggers, work_queue_new(&(WorkQueueOptions){work, scheduler, .max_threads = MAX_STARTING})};
    rules_watch(triggers->config, follow_rules, scheduler);
    return scheduler;
}

bool scheduler_start(Scheduler *scheduler, GError **error)
{
    follow_rules(scheduler);
    return work_queue_start(scheduler->queue, error);
}

void scheduler_stop(Scheduler *scheduler)
{
    work_queue_stop(scheduler->queue, NULL);
}

void scheduler_free(Scheduler *scheduler)
{
    work_queue_free(scheduler->queue);
    g_free(scheduler);
}

bool scheduler_run_now(Scheduler *scheduler, const char *name, GError **error)
{
    Triggers *triggers = scheduler->triggers;
    g_autoptr(Transaction) transaction = store_begin(triggers->store, error);
    g_autoptr(Rules) rules = rules_get(triggers->config);
    const Automation *schedule = transaction ? automation_find(rules, AUTOMATION_SCHEDULE, name, error) : NULL;
    g_autoptr(ScheduleState) state = NULL;
    if (!schedule || !automation_check_run(triggers->store, triggers->config, schedule, error) ||
        !advance_all(scheduler, &(int64_t){0}, error) || !schedule_state_find(triggers->store, name, &state, error))
        return false;
    if (!state)
        return fail(error, ERROR_CONFLICT, "the schedule %s has just been removed", schedule->name);
    /* It was resting, after its channel had refused it. */
    if (state->problem && state->planned_ms > now_ms()) {
        state->planned_ms = now_ms();
        state->due_ms = 0;
    }
    store_queue_after_commit(triggers->store, scheduler->queue, TIMER);
    return check_none_going(triggers->store, schedule, state, error) &&
           store_pending(scheduler, *state, now_ms(), error) && store_commit(transaction, error);
}
