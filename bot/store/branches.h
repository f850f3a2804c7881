/* The tables `branches`, `continued_branches`, `pushed_commits` and `pending_pushes`: what threads have sent to
 * remotes. */
#pragma once
#include "bot/store/store.h"

typedef struct {
    char *mirror, *branch;
    int64_t thread;      /* its owner */
    char *pushed;        /* the last commit that arrived, or NULL */
    char *sending;       /* a commit that was sent after that one, or NULL */
    char *seen_tips;     /* other people's that the thread was shown since `pushed`, each followed by a space */
    int64_t pull_number; /* 0 if it has no pull request */
    char *pull_url;      /* or NULL */
    bool is_continued;   /* it is someone else's, and `thread` only works on it */
} Branch;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Branch, row_free)

/* Notes that the row's thread works on someone else's branch, for that pull request if any, and has seen it at `tip`.
 */
G_GNUC_WARN_UNUSED_RESULT
bool branch_continue(Store *store, const Branch *row, const char *tip, GError **error);

/* Sets `*row` to the thread's if it continues the branch, else to the owner's, else to NULL. */
G_GNUC_WARN_UNUSED_RESULT
bool branch_get(Store *store, int64_t thread, const char *mirror, const char *branch, Branch **row, GError **error);

/* An array of Branch, by name. */
GPtrArray *branches_of_thread(Store *store, int64_t thread, const char *mirror, GError **error);

G_GNUC_WARN_UNUSED_RESULT
bool branch_set_pull(Store *store, int64_t thread, const char *mirror, const char *branch, int64_t number,
                     const char *url, GError **error);

/* Adds to `seen_tips`, unless a push has arrived since `row` was read. */
G_GNUC_WARN_UNUSED_RESULT
bool branch_note_seen(Store *store, const Branch *row, const char *tip, GError **error);

/* The commits that a thread has sent to a remote: the only ones that its forced pushes may drop. */
GStrv pushed_commits_list(Store *store, int64_t thread, const char *mirror, GError **error);

/* A push that was sent and is not known to have arrived. */
typedef struct {
    int64_t id, thread;
    char *repo, *mirror, *branch, *commit_id;
    char *old_tip; /* NULL for a new branch */
    bool forced;
    bool untested; /* made without a workspace */
    bool failed;   /* recorded as failed, though a slow remote may still take it */
    int64_t sent_ms;
} PendingPush;

/* Stores the push and sets its id. Its branch, unless it has an owner or is continued, and `commits` become the
 * thread's. */
G_GNUC_WARN_UNUSED_RESULT
bool pending_push_add(Store *store, PendingPush *push, char *const *commits, GError **error);

/* Arrays of PendingPush, oldest first. */
GPtrArray *pending_pushes_of_branch(Store *store, const char *mirror, const char *branch, GError **error);
GPtrArray *pending_pushes_all(Store *store, GError **error);

G_GNUC_WARN_UNUSED_RESULT
bool pending_push_set_time(Store *store, int64_t id, int64_t sent_ms, GError **error);
G_GNUC_WARN_UNUSED_RESULT
bool pending_push_mark_failed(Store *store, int64_t id, GError **error);
G_GNUC_WARN_UNUSED_RESULT
bool pending_push_delete(Store *store, int64_t id, GError **error);

/* Makes its commit the branch's last push, and deletes every pending push of that commit to that branch. */
G_GNUC_WARN_UNUSED_RESULT
bool pending_push_arrive(Store *store, const PendingPush *push, GError **error);
