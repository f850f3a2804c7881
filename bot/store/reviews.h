/* The tables `opened_pulls` and `reviews`: the pull requests that a thread has looked at, and its reviews of them. */
#pragma once
#include "bot/store/store.h"

typedef struct {
    int64_t thread;
    char *mirror;
    int64_t number;
    char *commit_id;
    int64_t last_picture; /* the number of the thread's newest picture when it first opened that commit, or 0 */
} OpenedPull;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(OpenedPull, row_free)

/* Works out `last_picture` by itself. */
G_GNUC_WARN_UNUSED_RESULT bool opened_pull_put(Store *store, const OpenedPull *pull, GError **error);

/* Sets `*found` to NULL if the thread has not opened it. */
G_GNUC_WARN_UNUSED_RESULT
bool opened_pull_find(Store *store, int64_t thread, const char *mirror, int64_t number, OpenedPull **found,
                      GError **error);

typedef struct {
    int64_t thread, turn;
    char *mirror;
    int64_t number;
    char *commit_id, *repo, *url;
    char *mark;      /* random, and hidden in its text */
    int64_t sent_ms; /* of a request whose outcome is not known, or 0 */
    bool is_posted;
} ReviewRow;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ReviewRow, row_free)

/* A turn has one review of a commit. Returns that one, which is `review` unless there was one already. */
ReviewRow *review_row_claim(Store *store, const ReviewRow *review, GError **error);

/* Stores `sent_ms` and `is_posted`. */
G_GNUC_WARN_UNUSED_RESULT bool review_row_save(Store *store, const ReviewRow *review, GError **error);
