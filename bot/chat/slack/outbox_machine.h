/* The outbox's decisions, as pure state machines. The caller performs `action`, reports how it went, and gets the
 * next state. Nothing that a reader could see happens before a record of it is stored, so after a fault or a restart
 * the machine starts again from that record and repeats nothing. */
#pragma once
#include <stdbool.h>
#include <stddef.h>

typedef enum {
    ATTEMPT_OK,
    ATTEMPT_ABSENT,    /* what was looked for is not there; a progress message was not sent, for the rate limit */
    ATTEMPT_UNCERTAIN, /* a passing fault: it may or may not have taken effect */
    ATTEMPT_REFUSED,   /* it took no effect, and never will */
} AttemptResult;

/* A post is a row of steps: its text, part by part, then its files, batch by batch. A thread's next post starts only
 * after DELIVERY_DONE. */
typedef enum {
    DELIVERY_SEARCH,      /* look in the thread for the part that an earlier attempt may have sent */
    DELIVERY_RECORD,      /* store `step` and `uploads`: earlier steps are done, and this one may be */
    DELIVERY_SEND,        /* post the part */
    DELIVERY_UPLOAD,      /* send the batch's bytes, which nobody sees yet */
    DELIVERY_SHARE,       /* ask Slack to put the uploaded files in the thread */
    DELIVERY_SHARE_AGAIN, /* the same, for the files of an earlier attempt */
    DELIVERY_AWAIT_SHARE, /* wait until they are there, which keeps later posts behind them */
    DELIVERY_SKIP_FILES,  /* tell the thread that the batch is given up */
    DELIVERY_GIVE_UP,     /* tell the thread that the post is given up, and mark it as delivered */
    DELIVERY_FINISH,      /* mark the post as delivered */
    DELIVERY_DONE,        /* final */
    DELIVERY_RETRY,       /* final: start again later, from the record */
} DeliveryAction;

enum { DELIVERY_MAX_UPLOADS = 2 };

typedef struct {
    size_t step;
    unsigned uploads; /* how often the step's files have been uploaded */
} DeliveryRecord;

typedef struct {
    DeliveryAction action;
    DeliveryRecord at;
    size_t parts, batches;
} DeliveryState;

/* `record` is NULL for a post that was never tried. */
DeliveryState delivery_start(size_t parts, size_t batches, const DeliveryRecord *record);
DeliveryState delivery_next(DeliveryState state, AttemptResult result);
bool delivery_is_final(DeliveryState state);

/* One refresh of a turn's progress message. */
typedef enum {
    PROGRESS_SEARCH,    /* look for the message that an earlier attempt may have made */
    PROGRESS_SAVE_TS,   /* store which message it is */
    PROGRESS_UPDATE,    /* show the newest state in it */
    PROGRESS_RECORD,    /* store that a message may exist */
    PROGRESS_POST,      /* make the message */
    PROGRESS_ROLL_BACK, /* delete the record of a message that was not made */
    PROGRESS_FORGET,    /* delete the record of a turn that has ended */
    PROGRESS_DONE,      /* final */
    PROGRESS_RETRY,     /* final: start again later, from the record */
} ProgressAction;

typedef struct {
    ProgressAction action;
    bool ended;    /* the turn */
    bool replaced; /* the message takes the place of one that could not be updated */
    bool current;  /* it already shows the newest state */
} ProgressState;

typedef enum { PROGRESS_NEVER_POSTED, PROGRESS_MAYBE_POSTED, PROGRESS_POSTED } ProgressRecord;

ProgressState progress_start(ProgressRecord record, bool ended, bool replaced);
ProgressState progress_next(ProgressState state, AttemptResult result);
bool progress_is_final(ProgressState state);
