/* The branch that open_repo's `branch` names, in either tier. */
#pragma once
#include "bot/repos/source.h"
#include "bot/store/checkouts.h"

typedef struct {
    char *name; /* with the prefix */
    char *base;
    const char
        *commit; /* where it begins if it is new, borrowed from the source or the ref; NULL in an empty repository */
    bool is_new; /* the thread has not had it before */
} BranchChoice;

void branch_choice_clear(BranchChoice *choice);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(BranchChoice, branch_choice_clear)

/* Refuses a new name that the gate would refuse. The source must have just been refreshed. */
G_GNUC_WARN_UNUSED_RESULT
bool branch_choose(const Context *context, Source *source, const CheckoutRow *row, Opening opening,
                   BranchChoice *choice, GError **error);

/* A new name for a branch that was never pushed, and lacks the prefix since an admin has changed that; else NULL. */
char *branch_rename_for_prefix(const Context *context, const Source *source, const char *branch, bool was_pushed);
