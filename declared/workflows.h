/* GitHub's and Gitea's workflows. */
#pragma once
#include "declared/plan.h"

/* Adds a Plan to `plans` for each job that a pull request would run and that may check the code, and names the other
 * jobs in the recipe's `not_run`. Returns the plan of copilot-setup-steps.yml, or NULL. */
Plan *workflows_read(Reader *reader, GPtrArray *plans);
