/* One job of a GitLab pipeline, for one entry of its matrix. */
#pragma once
#include "declared/gitlab/files.h"
#include "declared/plan.h"

/* Add the job's image and services to the plan, and its scripts. `variables` are all that it has. */
void gitlab_plan_runner(Plan *plan, const GitlabConfig *config, const json_t *job, json_t *variables);
void gitlab_plan_scripts(Plan *plan, const GitlabConfig *config, const json_t *job, json_t *variables);
