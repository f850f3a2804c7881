/* Compares two trees at the cost of what differs. libgit2 by itself visits every file of both. */
#pragma once
#include "git/repo/job/job.h"

/* git_diff_tree_to_tree, without reading the folders that are the same on both sides. `before` may be NULL. It writes
 * trees, so the repository needs job_keep_writes_in_memory. */
git_diff *tree_diff(git_repository *repository, git_tree *before, git_tree *after, const git_diff_options *options,
                    GError **error);
