/* People's approvals: of commits that change CI's files or go to someone else's branch, and of what may carry a private
 * repository's content to a public one. repos_approve gives one. */
#pragma once
#include "bot/policy/policy.h"
#include "bot/repos/push.h"
#include "bot/store/workflow_approvals.h"

typedef struct {
    const Push *push;
    const char *branch, *patch;
    const char *replaces; /* the branch's tip, if the push is forced; else NULL */
    bool changes_ci;
    const char *private_repo;     /* that the thread has read, if the push is to a public one; else NULL */
    const BranchFacts *continued; /* if the branch is someone else's; else NULL */
} CommitToApprove;

/* Posts the patch, with a button. Asking twice posts once, unless an approval was spent in between. */
G_GNUC_WARN_UNUSED_RESULT
bool approval_ask(const Source *source, const Thread *thread, const CommitToApprove *asked, GError **error);

/* Before an approved commit is sent, with a refreshed source: sets `*is_there`, and says so, if the branch has it. */
G_GNUC_WARN_UNUSED_RESULT
bool approval_find_pushed(Source *source, const Context *context, const WorkflowApproval *approval, const char *branch,
                          bool *is_there, GString *out, GError **error);

/* Pushes exactly the approved commit from the checkout, and leaves that as it is. */
G_GNUC_WARN_UNUSED_RESULT
bool checkout_push_approved(Repos *repos, Context *context, Checkout *checkout, const WorkflowApproval *approval,
                            GString *out, GError **error);

/* Succeeds if the model's text may go on the pull request. Otherwise posts it for an admin, with a button that opens
 * it, and fails with ERROR_APPROVAL_REQUIRED. */
G_GNUC_WARN_UNUSED_RESULT
bool approval_check_pull(Source *source, const Context *context, const ForgePull *pull, const json_t *reviewers,
                         GError **error);
