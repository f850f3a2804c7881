/* Paths as text. Nothing here looks at a file. */
#pragma once

#include <stdbool.h>

/* What follows `folder` in `path`: "" or "/...". NULL if it lies elsewhere. Both are absolute and canonical. */
const char *path_within(const char *path, const char *folder);

/* As in a .gitignore: a glob without a slash matches in any folder, and a part that is two stars stands for any number
 * of folders. Nothing else matches a slash. */
bool path_matches_glob(const char *path, const char *glob);
