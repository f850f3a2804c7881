/* Which files GitLab may execute as a project's CI configuration, under any rules and variables. */
#pragma once
#include "declared/declared.h"

/* Adds a GRegex to `patterns` for .gitlab-ci.yml, for `ci_path`, which is optional, and for each path that they may
 * include, whether or not it exists. If one of them cannot be read to its end, every YAML file counts. */
void gitlab_find_configuration(const RepoFiles *files, const char *ci_path, GPtrArray *patterns);
