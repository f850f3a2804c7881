/* A repository's branches, and the pull requests that hang on one. Every text in a result is untrusted. */
#pragma once
#include "git/forge/pulls.h"

typedef struct {
    char *name, *commit;
    bool is_protected; /* by any rule of the forge's, whoever may bypass it */
} ForgeBranch;
void forge_branch_free(ForgeBranch *branch);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ForgeBranch, forge_branch_free)

/* Fails with ERROR_NOT_FOUND if there is none. */
ForgeBranch *forge_branch(Forge *forge, ForgeRepo repo, const char *name, Wait wait, GError **error);

/* An array of ForgeBranch: the first 1,000. */
GPtrArray *forge_branches(Forge *forge, ForgeRepo repo, Wait wait, GError **error);

/* An array of ForgePullRequest: all the open ones that come from this branch of this repository, or aim at it. Their
 * `merge` is not to be relied on. A driver may return others as well, but fails if it could not read them all. */
GPtrArray *forge_branch_pulls(Forge *forge, ForgeRepo repo, const char *branch, Wait wait, GError **error);
