/* The life of a turn and of its steps, as pure functions. The runner and the dispatcher do what these say. */
#pragma once
#include "bot/store/turns.h"

/* A turn that crashes the service would otherwise do so at every start, for ever. */
enum { MAX_STALLED_STARTS = 5 };

typedef enum {
    PHASE_STORED, /* open in the store, and not running in this process */
    PHASE_RUNNING,
    PHASE_RUN_AWAITS_STORE,
    PHASE_CLOSING,
    PHASE_CLOSE_AWAITS_STORE,
    PHASE_CLOSED,
} TurnPhase;

typedef struct {
    TurnPhase phase;
    /* Starts in a row that have finished no step. A start is counted before it runs, since a crash records nothing. */
    int64_t stalled_starts;
    TurnOutcome outcome;
} TurnState;

typedef enum {
    EVENT_OPENED,  /* just stored, with its first start counted */
    EVENT_RESUMED, /* found open after a restart */
    EVENT_STEP_FINISHED,
    EVENT_ANSWERED,
    EVENT_FAILED,
    EVENT_STOPPED,
    EVENT_SHUTDOWN,
    EVENT_STORE_FAILED,
    EVENT_STORE_RECOVERED,
    EVENT_CLOSED,
} TurnEvent;

typedef enum {
    DO_NOTHING,
    DO_RUN,       /* store the count, then work */
    DO_RUN_ALONE, /* the same for its last start, at which another turn's crash must not be blamed on it */
    DO_GIVE_UP,   /* do no work, and fail */
    DO_AWAIT_STORE,
    DO_CLOSE,   /* post the answer and store the outcome, together */
    DO_SUSPEND, /* store the count, and leave the turn open */
} TurnAction;

/* Moves the state on and says what to do next. An event that does not belong to the phase changes nothing. */
TurnAction turn_advance(TurnState *state, TurnEvent event);

/* How the work of a turn or of a step came back. */
typedef struct {
    bool refused;       /* with an error */
    bool failed;        /* it ran and did not succeed, as a command's exit status may say */
    bool stopped;       /* the error is a person's stop */
    bool shutting_down; /* meanwhile the service began to go down */
    bool store_failed;  /* meanwhile the store could not be written */
} WorkResult;

TurnEvent turn_event_after(WorkResult result);

typedef enum { STORED_NOTHING, STORED_INTENT, STORED_RESULT } StoredStep;

typedef enum {
    STEP_RUN,       /* store the intent, then run it */
    STEP_REPEAT,    /* run it again */
    STEP_INTERRUPT, /* it may have taken effect, so its result is `interrupted` */
    STEP_REUSE,     /* return the stored result */
    STEP_POSTPONE,  /* leave it for the next start */
} StepAction;

StepAction step_action(StoredStep stored, bool repeatable, bool shutting_down);

typedef enum {
    RESULT_FINISHES,  /* store it: the turn has made progress */
    RESULT_SETTLES,   /* store it, though nothing was achieved */
    RESULT_DISCARDED, /* it comes of a shutdown or an outage: keep only the intent */
} StepVerdict;

StepVerdict step_verdict(StepAction action, bool repeatable, WorkResult result);
