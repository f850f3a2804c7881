/* Paths as text. Nothing here looks at a file. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* What follows `folder` in `path`: "" or "/...". NULL if it lies elsewhere. Both are absolute and canonical. */
const char *path_within(const char *path, const char *folder);

/* As a keyboard gives it: accents composed, plain spaces and apostrophes, and no marks of direction. */
char *path_as_typed(const char *path);

/* Whether a file that this path means could be spelt otherwise. */
bool path_has_other_spellings(const char *path);

/* The names in a folder, or NULL. The folder is "" or ends with a slash. */
typedef GStrv (*PathLister)(void *data, const char *folder);

/* The path with each name that does not exist replaced by the one in its folder that is typed alike, if there is one.
 */
char *path_respell(const char *path, PathLister list, void *data);

/* An absolute path on this machine. No shell has expanded the `~/` of a line in an env file. */
char *path_expand(const char *given);
