/* The table `receipts`: one row for each push that Thimble checks. bot/review/receipts/lifecycle.h has its rules. */
#pragma once
#include "bot/store/store.h"

typedef enum { RECEIPT_PUSHED, RECEIPT_DUE, RECEIPT_QUEUED, RECEIPT_DONE, RECEIPT_DROPPED } ReceiptState;

typedef struct {
    int64_t id, thread, turn;
    char *repo, *mirror, *branch, *commit_id;
    int64_t pushed_ms;
    ReceiptState state;
    int64_t attempts;  /* how often its check has been started */
    int64_t sent_back; /* the round in which it went back to the model, from 1; or 0 */
    char *stale_by;    /* the branch's tip, once that is another commit */
    json_t *record;    /* see bot/review/receipts/record.h */
    bool turn_is_running;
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

/* Takes the thread, repo, mirror, branch and commit from `push`. The receipt belongs to the thread's latest turn. */
bool receipt_add(Store *store, const Receipt *push, GError **error);

/* Writes its state, attempts, sent_back, stale_by and record. */
bool receipt_save(Store *store, const Receipt *receipt, GError **error);

/* The branch that its pull request aims at, or else the one that its checkout began from, or NULL. */
bool receipt_base_branch(Store *store, int64_t id, char **base, GError **error);

/* The commit that is on its way to the branch, or NULL. */
bool receipt_commit_in_flight(Store *store, const char *mirror, const char *branch, char **commit, GError **error);
