/* What a push leaves in the store, the history and its thread; and settling pushes that got no answer. */
#pragma once
#include "base/work_queue.h"
#include "bot/repos/push_state.h"
#include "bot/repos/source.h"
#include "bot/store/branches.h"

/* Held from a push's first check until its outcome is stored, so whoever holds it sees no push in mid-send. */
G_GNUC_WARN_UNUSED_RESULT
HeldKey *push_lock_branch(const Source *source, const char *branch, Wait wait, GError **error);

/* Adds the `git.push` entry to the history. `refusal` is NULL for a push that arrived. */
void push_record_history(Store *store, int64_t thread, const char *repo, const char *ref, const char *commit,
                         bool force, const GError *refusal);

/* Carries out, in one transaction, a step of a push that is stored as pending. `why` is for PUSH_RECORD_FAILURE. With
 * `announce` the thread is told the outcome. The caller holds the branch. */
G_GNUC_WARN_UNUSED_RESULT
bool push_record_step(const Source *source, const PendingPush *push, PushStep step, const GError *why, bool announce,
                      GError **error);

/* Looks for the commit on its branch, as of the source's last refresh. */
G_GNUC_WARN_UNUSED_RESULT
bool push_find_on_remote(const Source *source, const PendingPush *push, bool remote_hung_up, PushEvent *event,
                         Wait wait, GError **error);

/* Settles the branch's pending pushes by the remote's tip, refreshing the source if need be. The caller holds the
 * branch. */
G_GNUC_WARN_UNUSED_RESULT
bool push_settle(Source *source, const char *branch, Wait wait, GError **error);

/* The branch's row as branch_get gives it for the thread, once its pending pushes are settled. */
G_GNUC_WARN_UNUSED_RESULT
bool push_settled_branch(Source *source, int64_t thread, const char *branch, Branch **row, Wait wait, GError **error);

/* Has the remote asked in the background until the push is settled. */
void push_watch(Repos *repos, const PendingPush *push);

/* For Repos.settling. */
WorkQueue *push_new_settling_queue(Repos *repos);
