/* What a GitLab job takes from elsewhere: `extends`, `!reference` and `default`. */
#pragma once
#include "declared/gitlab/files.h"

/* The root's member of that name, with the first two resolved. What cannot be is left out, and sets `*is_whole` to
 * false. */
json_t *gitlab_resolve(const GitlabConfig *config, const char *name, bool *is_whole);

/* The same for a job, which also gets the defaults that it inherits. */
json_t *gitlab_resolve_job(const GitlabConfig *config, const char *name, bool *is_whole);

/* Whether the job inherits that one of the `default` keys or of the global `variables`. */
bool gitlab_inherits(const json_t *job, const char *kind, const char *name);
