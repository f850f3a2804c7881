/* People's approvals: of commits that change CI's files, and of what may carry a private repository's content to a
 * public one. repos_approve gives one. */
#pragma once
#include "bot/repos/source.h"

typedef struct {
    const char *commit, *patch;
    bool changes_ci;
    const char *private_repo; /* that the thread has read, if the push is to a public one; else NULL */
} CommitToApprove;

/* Posts the patch, with a button. Asking twice posts once. */
G_GNUC_WARN_UNUSED_RESULT
bool approval_ask(const Source *source, const Thread *thread, const CommitToApprove *asked, GError **error);

/* Succeeds if the model's text may go on the pull request. Otherwise posts it for an admin, with a button that opens
 * it, and fails with ERROR_APPROVAL_REQUIRED. */
G_GNUC_WARN_UNUSED_RESULT
bool approval_check_pull(Source *source, const Context *context, const ForgePull *pull, GError **error);
