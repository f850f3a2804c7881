/* What the .gitignore files of a tree say, without a working tree. */
#pragma once
#include "git/repo/job/job.h"

/* Replaces the repository's own ignore rules, which last only as long as the handle. */
G_GNUC_WARN_UNUSED_RESULT
bool ignore_check(git_repository *repository, const git_tree *tree, const char *path, bool *ignored, GError **error);
