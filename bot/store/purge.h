/* Deleting a thread with all its rows. It writes to the tables of others. The history and the
 * running totals of usage stay.
 *
 * A thread is first detached, in one transaction: it loses its address, so that a message sent there begins a new
 * thread. Its rows then go in small batches. */
#pragma once
#include "bot/store/store.h"

typedef struct {
    int64_t id, updated_ms;
} IdleThread;

/* A page of the threads whose last message came before that time, and that have nothing under way: no turn, waiting
 * message, undelivered post, unfinished receipt or followed pull request. `after` is the last of the page before. */
GPtrArray *purge_list_idle(Store *store, int64_t before_ms, IdleThread after, GError **error);

/* Whether the store knows of unpushed work: changed files of the standard tier, an offer, or a stranded disk. */
G_GNUC_WARN_UNUSED_RESULT bool purge_find_work(Store *store, int64_t thread, bool *found, GError **error);

/* When the thread's post with that key reached its surface, or 0 if it has not. */
G_GNUC_WARN_UNUSED_RESULT
bool purge_told_ms(Store *store, int64_t thread, const char *key, int64_t *told_ms, GError **error);

/* Does nothing if the thread has had a message since it was listed, is no longer idle, or has a disk. */
G_GNUC_WARN_UNUSED_RESULT bool purge_detach(Store *store, IdleThread thread, bool *detached, GError **error);

/* For a deletion that was asked for. It does not wait for posts or pull requests, and it also erases what the history
 * quotes. Does nothing if the thread has work under way, or a disk. */
G_GNUC_WARN_UNUSED_RESULT bool purge_detach_now(Store *store, int64_t thread, bool *detached, GError **error);

typedef struct {
    int64_t messages, posts, files;
    bool disk;
    bool busy; /* with a turn, a waiting message or a receipt */
} ThreadHoldings;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ThreadHoldings, row_free)

ThreadHoldings *purge_count_holdings(Store *store, int64_t thread, GError **error);

/* The ids (int64_t) of the detached threads, which a stop or a crash may have left. */
GArray *purge_list_detached(Store *store, GError **error);

/* Deletes a detached thread, its workspace, and every row that refers to either. */
G_GNUC_WARN_UNUSED_RESULT bool purge_delete_rows(Store *store, int64_t thread, Wait wait, GError **error);

/* If threads have been deleted, deletes the stored files and prompts that nothing refers to. Reads the whole store. */
G_GNUC_WARN_UNUSED_RESULT bool purge_unreferenced(Store *store, Wait wait, GError **error);

/* Deletes Slack's events from before then that belong to no thread: clicks, and messages that were refused. */
G_GNUC_WARN_UNUSED_RESULT
bool purge_stray_events(Store *store, int64_t before_ms, Wait wait, GError **error);

/* Takes what has been deleted out of the state folder: the files of deleted messages and threads, and the pages of the
 * write-ahead log. ERROR_UNAVAILABLE while a backup or another long read is in the way. */
G_GNUC_WARN_UNUSED_RESULT bool purge_erase(Store *store, Wait wait, GError **error);
