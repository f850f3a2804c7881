/* GitLab's pipelines. */
#pragma once
#include "declared/plan.h"

/* Adds a Plan to `plans` for each job that a merge request would run and that may check the code, and names the other
 * jobs in the recipe's `not_run`. `ci_path` is the project's setting for its CI file. */
void gitlab_pipelines_read(Reader *reader, const char *ci_path, GPtrArray *plans);
