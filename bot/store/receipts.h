/* The table `receipts`: one row for each push that Thimble checks. bot/review/receipts/lifecycle.h has its rules. */
#pragma once
#include "bot/store/store.h"

typedef enum { RECEIPT_PUSHED, RECEIPT_DUE, RECEIPT_QUEUED, RECEIPT_DONE, RECEIPT_DROPPED } ReceiptState;

/* Begins the key of the message with which a receipt resumes the work. Its id follows. */
#define RECEIPT_MESSAGE_KEY "receipt-"

typedef struct {
    int64_t id, thread, turn;
    char *repo, *mirror, *branch, *commit_id;
    int64_t pushed_ms;
    ReceiptState state;
    int64_t attempts;      /* how often its check has been started */
    int64_t sent_back;     /* the round in which it went back to the model, from 1; or 0 */
    char *stale_by;        /* the branch's tip, once that is another commit */
    json_t *record;        /* see bot/review/receipts/record.h */
    int64_t late_round;    /* once its turn has stopped waiting: the round in which it would go back; or 0 */
    ReceiptState reported; /* the state that its status on the forge shows */
    bool turn_is_running;
    bool turn_was_stopped; /* by a `stop` that was meant for this push too */
    bool is_repeat;        /* the branch has an earlier receipt for the same commit */
    char *review_base;     /* only for a review's, whose `branch` is the pull request's ref: what that aims at */
} Receipt;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Receipt, row_free)

/* Fails with ERROR_NOT_FOUND if there is none. */
Receipt *receipt_get(Store *store, int64_t id, GError **error);

/* The branch's latest finished receipt, or NULL. */
bool receipt_last_done(Store *store, const char *mirror, const char *branch, Receipt **found, GError **error);

/* Arrays of Receipt, oldest first. An open one is neither done nor dropped; a current one is not stale. */
GPtrArray *receipt_list_for_branch(Store *store, const char *mirror, const char *branch, GError **error);
GPtrArray *receipt_list_for_turn(Store *store, int64_t turn, GError **error);
GPtrArray *receipt_list_current(Store *store, const char *mirror, GError **error);
GPtrArray *receipt_list_open(Store *store, GError **error);

/* The thread's latest one in each repository. */
GPtrArray *receipt_list_latest(Store *store, int64_t thread, GError **error);
/* The latest of each branch, if it is done and current, names a refusal, and was pushed after `since_ms`. */
GPtrArray *receipt_list_refused(Store *store, int64_t since_ms, GError **error);
/* Those whose status on the forge is behind. A NULL mirror stands for all. */
GPtrArray *receipt_list_unreported(Store *store, const char *mirror, GError **error);

/* The last round that the turn has used, counting that of a receipt which began it. */
G_GNUC_WARN_UNUSED_RESULT
bool receipt_rounds_used(Store *store, int64_t thread, int64_t turn, int64_t *used, GError **error);

/* Records that the forge needs to hear no more of the state that `receipt` has. */
bool receipt_mark_reported(Store *store, const Receipt *receipt, GError **error);

/* Records whether the repository's last status was refused. `*is_news` is set for the first refusal in a row. */
G_GNUC_WARN_UNUSED_RESULT
bool receipt_note_status_refusal(Store *store, const char *mirror, bool refused, bool *is_news, GError **error);

/* Takes the thread, repo, mirror, branch, commit and review_base from `push`. The receipt belongs to the thread's
 * latest turn. */
bool receipt_add(Store *store, const Receipt *push, GError **error);

/* Gives the receipt of the thread's push of that commit to another turn. */
G_GNUC_WARN_UNUSED_RESULT
bool receipt_move_to_turn(Store *store, int64_t thread, const char *commit, int64_t turn, GError **error);

/* Writes its state, attempts, sent_back, late_round, stale_by and record. */
bool receipt_save(Store *store, const Receipt *receipt, GError **error);

/* The branch that its pull request aims at, or else the one that its checkout began from, or NULL. */
bool receipt_base_branch(Store *store, int64_t id, char **base, GError **error);

/* The commit that is on its way to the branch, or NULL. */
bool receipt_commit_in_flight(Store *store, const char *mirror, const char *branch, char **commit, GError **error);
