/* The table `workflow_approvals`: commits and pull requests that wait for a person, and who let them through. */
#pragma once
#include "bot/store/store.h"

/* With the commit's id, the key of the message that has the model go on after an approval. */
#define APPROVED_MESSAGE_KEY "approved-"

typedef struct {
    char *id; /* the commit's, or a digest of `pull` */
    char *mirror, *repo;
    bool is_public;      /* it may bring a private repository's content to a public one */
    json_t *pull;        /* the arguments of open_pull_request; NULL for a commit */
    char *branch;        /* NULL for a pull request, and where version 0.1.0 asked */
    char *replaces;      /* the branch's tip, if the push is forced; else NULL */
    char *pack, *parent; /* of a commit that was made without a workspace: a stored file's id, and a commit or NULL */
    int64_t asking_turn, approving_turn; /* the last of each, or 0 */
    bool is_continued;                   /* the branch is someone else's */
    bool changes_ci;
} WorkflowApproval;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(WorkflowApproval, row_free)

/* Asking again takes back an approval, and never makes a public one private. Returns the row as stored. */
WorkflowApproval *workflow_approval_ask(Store *store, int64_t thread, const WorkflowApproval *approval, GError **error);

/* An array of the thread's WorkflowApproval, given or not, whose id begins with `prefix`. */
GPtrArray *workflow_approvals_matching(Store *store, int64_t thread, const char *prefix, GError **error);

/* Who asked for, or steered, the changes to that repository that needed approval and have not been pushed. */
GStrv workflow_approval_requesters(Store *store, int64_t thread, const char *mirror, GError **error);

/* Sets `*asked` if the person wrote the message of the turn that last asked for the approval. */
G_GNUC_WARN_UNUSED_RESULT
bool workflow_approval_was_asked_by(Store *store, const WorkflowApproval *approval, const char *person, bool *asked,
                                    GError **error);

/* It holds until the thread's running turn ends, however that ends. */
G_GNUC_WARN_UNUSED_RESULT
bool workflow_approval_give(Store *store, int64_t thread, const WorkflowApproval *approval, const char *person,
                            GError **error);

/* Sets `*approval` to that of the commit which the thread's running turn has approved, or to NULL. */
G_GNUC_WARN_UNUSED_RESULT
bool workflow_approval_in_force(Store *store, int64_t thread, WorkflowApproval **approval, GError **error);
