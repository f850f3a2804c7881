/* The gate's decisions, as pure functions of facts. Each refuses with a code, a reason and a next step. */
#pragma once
#include <glib.h>
#include <jansson.h>
#include <stdbool.h>

typedef enum { OWNER_NOBODY, OWNER_THIS_THREAD, OWNER_OTHER_THREAD } BranchOwner;

typedef struct {
    const char *ref;    /* in full */
    const char *commit; /* NULL asks for a deletion */
    bool force;
    const char *default_branch;
    const char *remote_tip; /* NULL if the remote lacks the branch */
    BranchOwner owner;
    const char *last_pushed; /* by this thread; may be NULL */
} RefFacts;

/* What can be decided before a pack is sent. */
bool gate_check_ref(const RefFacts *facts, GError **error);

/* `found` is the result of the inspect job, and `own_commits` an array of the commits that this thread has pushed.
 * ERROR_APPROVAL_REQUIRED comes last, so that nobody is asked to approve a push that would be refused anyway. */
bool gate_check_commits(const RefFacts *facts, const json_t *found, const json_t *own_commits, GError **error);
