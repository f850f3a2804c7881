/* A receipt's life, as pure functions. Nothing else changes a receipt.
 *
 *     pushed --wanted--> due --prepared--> queued --started--> running --finished--> done --sent back--> done
 *
 * One that may not run finishes while it is due. A later push or a stop drops one that is not done. A running receipt
 * is a queued one with an attempt counted, so after a crash it starts again. In any state, it is stale while its branch
 * is at another commit. */
#pragma once
#include "bot/review/receipts/record.h"
#include "bot/store/receipts.h"

/* A check that brings the machine down must not do so at every start. */
enum { RECEIPT_MAX_ATTEMPTS = 5 };

/* For so long after a push, a forge may go on reporting the branch's previous tip. */
enum { RECEIPT_FORGE_LAG_MS = 60000 };

typedef struct {
    enum {
        RECEIPT_WANTED,   /* its turn waits for it, or has ended */
        RECEIPT_PREPARED, /* the change has been read, and the check may run */
        RECEIPT_STARTED,
        RECEIPT_FINISHED,
        RECEIPT_SENT_BACK, /* to the model */
        RECEIPT_LEFT,      /* its turn has stopped waiting for it */
        RECEIPT_STOPPED,   /* someone in the thread said stop */
        RECEIPT_TIP_SEEN,  /* the branch was found at a commit */
        RECEIPT_TIP_PUSHED /* Thimble has pushed a commit to the branch */
    } kind;
    json_t *record;  /* for PREPARED and FINISHED */
    int64_t round;   /* for SENT_BACK and LEFT */
    const char *tip; /* for the last two */
} ReceiptEvent;

/* Returns whether the event changed the receipt. One that does not apply in its state changes nothing. */
bool receipt_step(Receipt *receipt, const ReceiptEvent *event);

bool receipt_is_open(const Receipt *receipt);

/* Whether it is done, not stale, and has an outcome that the change caused. */
bool receipt_can_be_mended(const Receipt *receipt);

/* The round in which a turn's failed receipts would go back to the model, or 0 if all rounds are used. */
int64_t receipt_next_round(int64_t used, int64_t max_rounds);

/* Whether a tip that the remote reported when asked at `asked_ms` is a change, and not an echo of Thimble's own pushes.
 * `of_branch` is oldest first. `in_flight` is the commit that is being pushed, or NULL. */
bool receipt_tip_is_news(const GPtrArray *of_branch, const char *tip, const char *in_flight, int64_t asked_ms);
