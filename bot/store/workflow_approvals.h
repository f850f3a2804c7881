/* The table `workflow_approvals`: commits and pull requests that wait for a person, and who let them through. */
#pragma once
#include "bot/store/store.h"

typedef struct {
    char *id; /* the commit's, or a digest of `pull` */
    char *mirror, *repo;
    bool is_public; /* it may bring a private repository's content to a public one */
    json_t *pull;   /* the arguments of open_pull_request; NULL for a commit */
} WorkflowApproval;

/* Asking twice changes nothing, unless it is now public: an earlier approval then no longer counts. */
G_GNUC_WARN_UNUSED_RESULT
bool workflow_approval_ask(Store *store, int64_t thread, const WorkflowApproval *approval, GError **error);

/* An array of the thread's WorkflowApproval, given or not, whose id begins with `prefix`. */
GPtrArray *workflow_approvals_matching(Store *store, int64_t thread, const char *prefix, GError **error);

/* Who asked for, or steered, the changes to that repository that needed approval and have not been pushed. */
GStrv workflow_approval_requesters(Store *store, int64_t thread, const char *mirror, GError **error);

G_GNUC_WARN_UNUSED_RESULT
bool workflow_approval_give(Store *store, int64_t thread, const WorkflowApproval *approval, const char *person,
                            GError **error);

/* The commits that were approved in that thread; with `as_public`, only those that were approved as such. */
GStrv workflow_approvals_given(Store *store, int64_t thread, const char *mirror, bool as_public, GError **error);
