#include "bot/conversation/turn_state.h"

typedef struct {
    const char *name;
    TurnState before;
    TurnEvent event;
    TurnAction action;
    TurnState after;
} Move;

#define STATE(phase, starts, outcome) \
    { \
        PHASE_##phase, starts, TURN_##outcome \
    }
static const Move moves[] = {
    {"a-new-turn-runs", STATE(STORED, 1, OPEN), EVENT_OPENED, DO_RUN, STATE(RUNNING, 1, OPEN)},
    {"a-restart-is-counted", STATE(STORED, 1, OPEN), EVENT_RESUMED, DO_RUN, STATE(RUNNING, 2, OPEN)},
    {"the-fifth-start-is-alone", STATE(STORED, 4, OPEN), EVENT_RESUMED, DO_RUN_ALONE, STATE(RUNNING, 5, OPEN)},
    {"there-is-no-sixth", STATE(STORED, 5, OPEN), EVENT_RESUMED, DO_GIVE_UP, STATE(RUNNING, 6, OPEN)},
    {"a-step-clears-the-count", STATE(RUNNING, 5, OPEN), EVENT_STEP_FINISHED, DO_NOTHING, STATE(RUNNING, 0, OPEN)},
    {"an-answer-closes", STATE(RUNNING, 0, OPEN), EVENT_ANSWERED, DO_CLOSE, STATE(CLOSING, 0, DONE)},
    {"a-failure-closes", STATE(RUNNING, 1, OPEN), EVENT_FAILED, DO_CLOSE, STATE(CLOSING, 1, FAILED)},
    {"a-stop-closes", STATE(RUNNING, 1, OPEN), EVENT_STOPPED, DO_CLOSE, STATE(CLOSING, 1, STOPPED)},
    {"a-shutdown-is-not-counted", STATE(RUNNING, 5, OPEN), EVENT_SHUTDOWN, DO_SUSPEND, STATE(STORED, 4, OPEN)},
    {"a-shutdown-after-a-step", STATE(RUNNING, 0, OPEN), EVENT_SHUTDOWN, DO_SUSPEND, STATE(STORED, 0, OPEN)},
    {"an-outage-waits", STATE(RUNNING, 2, OPEN), EVENT_STORE_FAILED, DO_AWAIT_STORE, STATE(RUN_AWAITS_STORE, 2, OPEN)},
    {"an-outage-is-not-counted", STATE(RUN_AWAITS_STORE, 2, OPEN), EVENT_STORE_RECOVERED, DO_RUN,
     STATE(RUNNING, 2, OPEN)},
    {"an-outage-at-the-end-waits", STATE(CLOSING, 0, DONE), EVENT_STORE_FAILED, DO_AWAIT_STORE,
     STATE(CLOSE_AWAITS_STORE, 0, DONE)},
    {"and-keeps-the-outcome", STATE(CLOSE_AWAITS_STORE, 0, STOPPED), EVENT_STORE_RECOVERED, DO_CLOSE,
     STATE(CLOSING, 0, STOPPED)},
    {"a-shutdown-in-an-outage", STATE(CLOSE_AWAITS_STORE, 1, DONE), EVENT_SHUTDOWN, DO_SUSPEND, STATE(STORED, 0, OPEN)},
    {"an-answer-that-cannot-be-posted", STATE(CLOSING, 0, DONE), EVENT_FAILED, DO_CLOSE, STATE(CLOSING, 0, FAILED)},
    {"closed", STATE(CLOSING, 0, DONE), EVENT_CLOSED, DO_NOTHING, STATE(CLOSED, 0, DONE)},
    {"closed-is-for-good", STATE(CLOSED, 0, DONE), EVENT_RESUMED, DO_NOTHING, STATE(CLOSED, 0, DONE)},
};

static void test_move(const void *data)
{
    const Move *move = data;
    TurnState state = move->before;
    g_assert_cmpint(turn_advance(&state, move->event), ==, move->action);
    g_assert_cmpint(state.phase, ==, move->after.phase);
    g_assert_cmpint(state.stalled_starts, ==, move->after.stalled_starts);
    g_assert_cmpint(state.outcome, ==, move->after.outcome);
}

static void test_results(void)
{
    static const struct {
        WorkResult result;
        TurnEvent event;
        StepVerdict repeatable, other;
    } rows[] = {
        {{0}, EVENT_ANSWERED, RESULT_FINISHES, RESULT_FINISHES},
        {{.shutting_down = true, .store_failed = true}, EVENT_ANSWERED, RESULT_FINISHES, RESULT_FINISHES},
        {{.failed = true}, EVENT_FAILED, RESULT_FINISHES, RESULT_FINISHES},
        {{.failed = true, .shutting_down = true}, EVENT_FAILED, RESULT_DISCARDED, RESULT_DISCARDED},
        {{.refused = true}, EVENT_FAILED, RESULT_FINISHES, RESULT_FINISHES},
        {{.refused = true, .stopped = true}, EVENT_STOPPED, RESULT_FINISHES, RESULT_FINISHES},
        {{.refused = true, .shutting_down = true}, EVENT_SHUTDOWN, RESULT_DISCARDED, RESULT_DISCARDED},
        {{.refused = true, .store_failed = true}, EVENT_STORE_FAILED, RESULT_DISCARDED, RESULT_FINISHES},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        g_assert_cmpint(turn_event_after(rows[i].result), ==, rows[i].event);
        g_assert_cmpint(step_verdict(STEP_RUN, true, rows[i].result), ==, rows[i].repeatable);
        g_assert_cmpint(step_verdict(STEP_RUN, false, rows[i].result), ==, rows[i].other);
    }
    g_assert_cmpint(step_verdict(STEP_INTERRUPT, false, (WorkResult){.refused = true}), ==, RESULT_SETTLES);
}

static void test_step_actions(void)
{
    static const struct {
        StoredStep stored;
        bool repeatable, shutting_down;
        StepAction action;
    } rows[] = {
        {STORED_NOTHING, false, false, STEP_RUN},    {STORED_NOTHING, true, true, STEP_POSTPONE},
        {STORED_INTENT, true, false, STEP_REPEAT},   {STORED_INTENT, false, false, STEP_INTERRUPT},
        {STORED_INTENT, false, true, STEP_POSTPONE}, {STORED_RESULT, true, false, STEP_REUSE},
        {STORED_RESULT, false, true, STEP_REUSE},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++)
        g_assert_cmpint(step_action(rows[i].stored, rows[i].repeatable, rows[i].shutting_down), ==, rows[i].action);
}

enum { STEPS = 6, MAX_STARTS = 10000 };

/* A turn of a few steps in a service that crashes, shuts down and loses its store at random. */
typedef struct {
    GRand *random;
    int crash_percent;
    int64_t stored_starts;
    StoredStep stored[STEPS];
    bool repeatable[STEPS];
    int effects[STEPS];
    int idle_crashes; /* crashed starts that finished no step, since one was finished */
    bool progressed;  /* in this start */
    bool gave_up;
} World;

static bool chance(World *world, int percent)
{
    return g_rand_int_range(world->random, 0, 100) < percent;
}

/* False if the service crashes. */
static bool run_steps(World *world, TurnState *state, TurnEvent *event)
{
    world->stored_starts = state->stalled_starts;
    for (int i = 0; i < STEPS; i++) {
        StepAction action = step_action(world->stored[i], world->repeatable[i], false);
        if (action == STEP_REUSE)
            continue;
        world->stored[i] = STORED_INTENT;
        world->effects[i] += action != STEP_INTERRUPT;
        if (chance(world, world->crash_percent))
            return false;
        WorkResult result = {.shutting_down = chance(world, 20), .store_failed = chance(world, 20)};
        result.refused = result.shutting_down || result.store_failed || action == STEP_INTERRUPT;
        StepVerdict verdict = step_verdict(action, world->repeatable[i], result);
        *event = turn_event_after(result);
        if (verdict == RESULT_DISCARDED)
            return true;
        world->stored[i] = STORED_RESULT;
        if (verdict == RESULT_FINISHES) {
            turn_advance(state, EVENT_STEP_FINISHED);
            world->stored_starts = state->stalled_starts;
            world->progressed = true;
            world->idle_crashes = 0;
        }
    }
    *event = EVENT_ANSWERED;
    return true;
}

/* One start of the service. Returns the state in which that leaves the turn. */
static TurnState start_service(World *world, TurnEvent event)
{
    TurnState state = {PHASE_STORED, world->stored_starts, TURN_OPEN};
    world->progressed = false;
    for (TurnAction action; (action = turn_advance(&state, event)) != DO_NOTHING;) {
        if (action == DO_SUSPEND) {
            world->stored_starts = state.stalled_starts;
            break;
        }
        g_assert_cmpint(action == DO_GIVE_UP, ==,
                        action != DO_CLOSE && action != DO_AWAIT_STORE && world->idle_crashes == MAX_STALLED_STARTS);
        world->gave_up |= action == DO_GIVE_UP;
        if (action == DO_GIVE_UP)
            event = EVENT_FAILED;
        else if (action == DO_CLOSE)
            event = chance(world, 20) ? EVENT_STORE_FAILED : EVENT_CLOSED;
        else if (action == DO_AWAIT_STORE)
            event = chance(world, 20) ? EVENT_SHUTDOWN : EVENT_STORE_RECOVERED;
        else if (!run_steps(world, &state, &event)) {
            world->idle_crashes += !world->progressed;
            break;
        }
    }
    return state;
}

static void test_random_lives(void)
{
    int ends[2] = {0};
    for (guint32 seed = 0; seed < 5000; seed++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        World world = {random, (int)(seed % 101), .stored_starts = 1};
        for (int i = 0; i < STEPS; i++)
            world.repeatable[i] = chance(&world, 50);
        TurnState state = start_service(&world, EVENT_OPENED);
        for (int starts = 1; state.phase != PHASE_CLOSED; starts++) {
            g_assert_cmpint(starts, <, MAX_STARTS);
            state = start_service(&world, EVENT_RESUMED);
        }
        g_assert_cmpint(state.outcome, ==, world.gave_up ? TURN_FAILED : TURN_DONE);
        for (int i = 0; i < STEPS; i++) {
            g_assert_true(world.repeatable[i] || world.effects[i] <= 1);
            g_assert_true(world.gave_up || world.stored[i] == STORED_RESULT);
        }
        ends[world.gave_up]++;
    }
    g_assert_cmpint(MIN(ends[0], ends[1]), >, 100);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(moves); i++) {
        g_autofree char *name = g_strconcat("/turn/", moves[i].name, NULL);
        g_test_add_data_func(name, &moves[i], test_move);
    }
    g_test_add_func("/turn/results", test_results);
    g_test_add_func("/turn/step-actions", test_step_actions);
    g_test_add_func("/turn/random-lives", test_random_lives);
    return g_test_run();
}
