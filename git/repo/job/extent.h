/* Refuses a tree that is small as objects and vast as paths, before anything walks those. */
#pragma once
#include "git/repo/job/job.h"

/* Remembers the trees that have been measured, so that each is read once however often it occurs. */
GTree *extents_new(void);

/* Fails with ERROR_TOO_LARGE if the tree has too many paths, or too long a one. */
bool extent_check(GTree *extents, git_repository *repository, const git_oid *tree, GError **error);
