/* The patterns of paths in GitLab's `include` and `exists`. */
#pragma once
#include "declared/reader.h"

/* What matches the same paths. NULL if the pattern is malformed or too long. */
GRegex *gitlab_pattern_regex(const char *pattern);

/* The files that it names, in order; with `first_only`, at most one. */
GStrv gitlab_find_files(Reader *reader, const char *pattern, bool first_only);
