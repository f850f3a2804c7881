/* The gate's decisions, as pure functions of facts. Each refuses with a code, a reason and a next step. */
#pragma once
#include "git/repo/results.h"

typedef enum { BRANCH_OF_NOBODY, BRANCH_OF_THIS_THREAD, BRANCH_OF_OTHER_THREAD } BranchOwner;

/* `owner` is the thread that has claimed a branch, or 0. */
static inline BranchOwner gate_owner(int64_t owner, int64_t thread)
{
    return !owner ? BRANCH_OF_NOBODY : owner == thread ? BRANCH_OF_THIS_THREAD : BRANCH_OF_OTHER_THREAD;
}

typedef struct {
    const char *ref;    /* in full */
    const char *commit; /* NULL asks for a deletion */
    bool force;
    const char *default_branch;
    const char *remote_tip; /* NULL if the remote lacks the branch */
    BranchOwner owner;
    const char *last_pushed;  /* by this thread; may be NULL */
    const char *private_repo; /* that the thread has read, if this one is public and no admin has approved; else NULL */
    const char *prefix;       /* branch_prefix */
    bool is_continued;        /* the branch is someone else's, and the thread works on it in place */
    bool is_approved;         /* a person has approved this commit for that branch */
} RefFacts;

/* For such a branch. `tip` is the remote's, or NULL. */
G_GNUC_WARN_UNUSED_RESULT
bool gate_check_not_deleted(const char *branch, const char *tip, GError **error);

/* What can be decided before a pack is sent. */
G_GNUC_WARN_UNUSED_RESULT
bool gate_check_ref(const RefFacts *facts, GError **error);

/* `own_commits` are those that this thread has pushed, and end with NULL.
 * ERROR_APPROVAL_REQUIRED comes last, so that nobody is asked to approve a push that would be refused anyway. */
G_GNUC_WARN_UNUSED_RESULT
bool gate_check_commits(const RefFacts *facts, const Inspection *found, const char *const *own_commits, GError **error);
