/* A thread's pictures in its pull requests. The forge holds them, so that exactly the repository's readers see them. */
#pragma once
#include "bot/repos/existing.h"
#include "bot/review/pulls/locked_pull.h"

/* Gives the forge the pictures that it should hold and takes back the others, or asks the thread first if the
 * repository is public. It asks the forge nothing unless the thread's pictures have changed. A refusal that will last
 * is posted, and is no failure: the description then links to the thread. */
G_GNUC_WARN_UNUSED_RESULT
bool locked_pull_sync_pictures(LockedPull *pull, GError **error);

/* Appends their part of the description. */
G_GNUC_WARN_UNUSED_RESULT
bool pulls_append_pictures(GString *text, Pulls *pulls, const Thread *thread, const Pull *pull, GError **error);

/* Appends those that the thread has posted since it opened the pull request's head, and gives them to the forge under
 * the review's `mark`. One that a public repository may not show, or that the forge refuses, is only linked. */
G_GNUC_WARN_UNUSED_RESULT
bool pulls_append_review_pictures(GString *text, Pulls *pulls, Context *context, const Existing *existing,
                                  const char *mark, GError **error);

/* Brings the thread's pull requests up to date now, ended ones too, and says so in `out`. */
G_GNUC_WARN_UNUSED_RESULT
bool pulls_update_pictures(Pulls *pulls, Context *context, GString *out, GError **error);

/* Lets a public repository show the pictures with these ids, if the context's principal may say so. */
G_GNUC_WARN_UNUSED_RESULT
bool pulls_approve_pictures(Pulls *pulls, Context *context, const char *const *ids, GError **error);
