/* Which files CI systems execute as their configuration. Pure functions. */
#pragma once
#include <stdbool.h>

/* Whether some CI system would run the file, or reach such files through it, as through a link named .github. */
bool ci_file_is_configuration(const char *path);

/* Whether GitHub lets only a token with the permission `workflows` push it. */
bool ci_file_is_github_workflow(const char *path);
