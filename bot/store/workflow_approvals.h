/* The table `workflow_approvals`: commits that change workflow files, and who let them through the gate. */
#pragma once
#include "bot/store/store.h"

typedef struct {
    char *id; /* the commit's */
    char *mirror, *repo;
} WorkflowApproval;

/* Asking twice changes nothing. */
G_GNUC_WARN_UNUSED_RESULT
bool workflow_approval_ask(Store *store, int64_t thread, const char *mirror, const char *repo, const char *commit,
                           GError **error);

/* An array of the thread's WorkflowApproval, given or not, whose commit begins with `prefix`. */
GPtrArray *workflow_approvals_matching(Store *store, int64_t thread, const char *prefix, GError **error);

G_GNUC_WARN_UNUSED_RESULT
bool workflow_approval_give(Store *store, int64_t thread, const WorkflowApproval *approval, const char *person,
                            GError **error);

/* The commits that were approved in that thread. */
GStrv workflow_approvals_given(Store *store, int64_t thread, const char *mirror, GError **error);
