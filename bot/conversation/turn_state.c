#include "bot/conversation/turn_state.h"

static TurnAction enter(TurnState *state, TurnPhase phase, TurnAction action)
{
    state->phase = phase;
    return action;
}

static TurnAction close_as(TurnState *state, TurnOutcome outcome)
{
    state->outcome = outcome;
    return enter(state, PHASE_CLOSING, DO_CLOSE);
}

/* An orderly restart is not the turn's fault, so this start is not counted after all. */
static TurnAction suspend(TurnState *state)
{
    *state = (TurnState){PHASE_STORED, MAX(0, state->stalled_starts - 1), TURN_OPEN};
    return DO_SUSPEND;
}

static TurnAction run(TurnState *state)
{
    TurnAction action = state->stalled_starts > MAX_STALLED_STARTS    ? DO_GIVE_UP
                        : state->stalled_starts == MAX_STALLED_STARTS ? DO_RUN_ALONE
                                                                      : DO_RUN;
    return enter(state, PHASE_RUNNING, action);
}

static TurnAction advance_running(TurnState *state, TurnEvent event)
{
    switch (event) {
    case EVENT_STEP_FINISHED:
        state->stalled_starts = 0;
        return DO_NOTHING;
    case EVENT_ANSWERED:
        return close_as(state, TURN_DONE);
    case EVENT_FAILED:
        return close_as(state, TURN_FAILED);
    case EVENT_STOPPED:
        return close_as(state, TURN_STOPPED);
    case EVENT_STORE_FAILED:
        return enter(state, PHASE_RUN_AWAITS_STORE, DO_AWAIT_STORE);
    default:
        return DO_NOTHING;
    }
}

static TurnAction advance_closing(TurnState *state, TurnEvent event)
{
    switch (event) {
    case EVENT_CLOSED:
        return enter(state, PHASE_CLOSED, DO_NOTHING);
    case EVENT_FAILED: /* the answer itself could not be posted */
        return close_as(state, TURN_FAILED);
    case EVENT_STORE_FAILED:
        return enter(state, PHASE_CLOSE_AWAITS_STORE, DO_AWAIT_STORE);
    default:
        return DO_NOTHING;
    }
}

TurnAction turn_advance(TurnState *state, TurnEvent event)
{
    if (event == EVENT_SHUTDOWN && state->phase != PHASE_STORED && state->phase != PHASE_CLOSED)
        return suspend(state);
    switch (state->phase) {
    case PHASE_STORED:
        state->stalled_starts += event == EVENT_RESUMED;
        return event == EVENT_OPENED || event == EVENT_RESUMED ? run(state) : DO_NOTHING;
    case PHASE_RUNNING:
        return advance_running(state, event);
    case PHASE_RUN_AWAITS_STORE:
        return event == EVENT_STORE_RECOVERED ? run(state) : DO_NOTHING;
    case PHASE_CLOSING:
        return advance_closing(state, event);
    case PHASE_CLOSE_AWAITS_STORE:
        return event == EVENT_STORE_RECOVERED ? close_as(state, state->outcome) : DO_NOTHING;
    default:
        return DO_NOTHING;
    }
}

TurnEvent turn_event_after(WorkResult result)
{
    if (!result.refused)
        return result.failed ? EVENT_FAILED : EVENT_ANSWERED;
    if (result.shutting_down)
        return EVENT_SHUTDOWN;
    if (result.store_failed)
        return EVENT_STORE_FAILED;
    return result.stopped ? EVENT_STOPPED : EVENT_FAILED;
}

StepAction step_action(StoredStep stored, bool repeatable, bool shutting_down)
{
    if (stored == STORED_RESULT)
        return STEP_REUSE;
    if (shutting_down)
        return STEP_POSTPONE;
    if (stored == STORED_NOTHING)
        return STEP_RUN;
    return repeatable ? STEP_REPEAT : STEP_INTERRUPT;
}

StepVerdict step_verdict(StepAction action, bool repeatable, WorkResult result)
{
    if ((result.refused || result.failed) && result.shutting_down)
        return RESULT_DISCARDED;
    if (result.refused && result.store_failed && repeatable)
        return RESULT_DISCARDED;
    return action == STEP_INTERRUPT ? RESULT_SETTLES : RESULT_FINISHES;
}
