/* The life of one push, as pure functions. push.c and push_record.c gather the facts and carry out the effects.
 *
 *   new -> checked -> inspected -> sending -> arrived
 *             |                       |          ^
 *             v                       v          |
 *       awaiting approval          unknown ------+        Any state up to `sending` may become `refused`.
 *                                     |          |
 *                                     v          |
 *                                  missing ------+ */
#pragma once
#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef enum {
    PUSH_NEW,
    PUSH_CHECKED,           /* the ref may be pushed */
    PUSH_INSPECTED,         /* so may the commits */
    PUSH_AWAITING_APPROVAL, /* an approval starts a new push of the same commit */
    PUSH_SENDING,
    PUSH_UNKNOWN, /* the send got no answer */
    PUSH_MISSING, /* recorded as failed, since the remote lacks it; but a slow remote may still take it */
    PUSH_ARRIVED,
    PUSH_REFUSED, /* by the gate or the remote, or it can no longer arrive */
    PUSH_STATES,
} PushState;

typedef enum {
    PUSH_REF_PASSED,
    PUSH_COMMITS_PASSED,
    PUSH_NEEDS_APPROVAL,
    PUSH_BEGIN_SEND,
    PUSH_FAILED,    /* for certain */
    PUSH_ACCEPTED,  /* the remote's answer */
    PUSH_NO_ANSWER, /* also what a restart means for a send */
    PUSH_FOUND,     /* on the remote */
    PUSH_NOT_FOUND_YET,
    PUSH_NOT_FOUND,
    PUSH_SUPERSEDED, /* a later push to the branch has arrived */
    PUSH_EVENTS,
} PushEvent;

typedef enum {
    PUSH_ASK_APPROVAL = 1 << 0,
    PUSH_STORE = 1 << 1, /* as pending, before anything is sent */
    PUSH_RECORD_ARRIVAL = 1 << 2,
    PUSH_RECORD_FAILURE = 1 << 3,
    PUSH_FORGET = 1 << 4,      /* it is no longer pending */
    PUSH_START_CLOCK = 1 << 5, /* its age counts from now, however long the send took */
} PushEffect;

typedef struct {
    bool possible; /* whether that event can happen in that state */
    PushState next;
    unsigned effects; /* of PushEffect */
} PushStep;

PushStep push_step(PushState state, PushEvent event);

/* What the end of a send means. `failure` is NULL if the remote accepted it. */
PushEvent push_event_of_send(const GError *failure, bool cancelled);

typedef struct {
    bool tip_is_commit;
    bool tip_has_commit, tip_has_old_tip; /* in its history */
    bool forced;
    bool remote_hung_up; /* the send has just ended, and not by Thimble's own choice */
    int64_t age_s;       /* since the send ended, or began if a crash ended it */
} TipFacts;

/* What the branch's tip on the remote says about a push that got no answer. */
PushEvent push_event_of_tip(const TipFacts *facts);

/* The seconds until the remote should be asked about a pending push again, or a negative number for never. */
double push_next_look_s(PushState state, int64_t age_s);
