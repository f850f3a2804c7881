/* The `rules`, `only` and `except` that choose a GitLab pipeline's jobs. */
#pragma once
#include "declared/gitlab/variables.h"

/* The expression of an `if`. One that is malformed is unknown. */
Truth gitlab_condition(const char *text, const json_t *variables);

/* The first of the rules that applies, or NULL. One that only GitLab could decide, such as `changes`, applies unless it
 * would keep the job from running. */
json_t *gitlab_find_rule(Reader *reader, const json_t *rules, const json_t *variables);

/* Whether a job's `only` and `except` let it into the pipeline. */
bool gitlab_only_admits(Reader *reader, const json_t *job, const json_t *variables);
