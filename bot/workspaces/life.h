/* The decisions in a workspace's life, as pure functions of facts. Callers gather the facts, and act on the answer,
 * under the workspace's lock. docs/workspaces.md describes the states. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

typedef enum {
    HOST_READY,
    HOST_DRAINING,
    HOST_OFF, /* the local one, while local_workspaces is off */
    HOST_AWAY,
} HostState;

/* Whether its threads should leave it. */
static inline bool host_state_is_closed(HostState state)
{
    return state == HOST_DRAINING || state == HOST_OFF;
}

/* How a workspace came to be awake before any call has used it. */
typedef enum { EARLY_NO, EARLY_WOKEN, EARLY_CREATED } EarlyState;

typedef struct {
    bool keeps_work; /* a thread owns it */

    bool awake;
    bool held;   /* by a turn */
    bool wanted; /* a turn is about to wake it */
    EarlyState early;
    bool idle_too_long;

    bool has_disk;
    bool inspected;  /* it was searched for unpushed work after its last use; on another machine, also saved */
    bool unpushed;   /* what that search found */
    bool just_saved; /* since its processes ended, under this lock */
    bool unused_too_long;
    bool retry_pending; /* deleting it has failed recently */

    HostState host; /* of its disk */
    bool remote;
} Life;

typedef enum {
    ON_IDLE,         /* its idle time may be over, or its place is needed */
    ON_EARLY_UNUSED, /* the turn for which it was started early is over */
    ON_BACKUP,
    ON_EXPIRY,
    ON_LOW_DISK,
    ON_REMOVAL,
    ON_DRAIN,     /* its host may be closed */
    ON_WAKE,      /* the same, asked by its own turn before a call */
    ON_HOST_GONE, /* nobody waits for its host any longer */
} LifeEvent;

typedef enum {
    LIFE_DONE,     /* nothing, or nothing more, is to be done */
    LIFE_IN_USE,   /* the same, because of a turn */
    LIFE_POSTPONE, /* until its host may be back */
    LIFE_SLEEP,    /* look for unpushed work, then end its processes */
    LIFE_HALT,     /* only end its processes */
    LIFE_SAVE,
    LIFE_DELETE,
    LIFE_STRAND, /* leave its disk behind, and keep track of it */
} LifeStep;

/* Ask again after each step, with the new facts, until the answer is one of the first three. */
LifeStep life_next_step(const Life *life, LifeEvent event);

/* Whether its work must be saved before its disk is deleted. */
bool life_needs_saving(const Life *life);

/* Whether a disk that is left on another machine may hold work of which the service has no copy. */
bool life_strands_work(const Life *life);
