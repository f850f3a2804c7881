/* Refuses a "git bomb", whose few tree objects expand to a vast number of paths, before anything walks it. */
#pragma once
#include "git/repo/job/job.h"

/* Remembers the trees that have been measured, so that each is read once however often it occurs. */
GTree *extents_new(void);

/* Fails with ERROR_TOO_LARGE if the tree has too many paths, or too long a one. */
bool extent_check(GTree *extents, git_repository *repository, const git_oid *tree, GError **error);
