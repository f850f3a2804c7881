/* Version ranges as npm writes them, which covers the bare "20" or "3.12" of a version file too, and as Python does. */
#pragma once
#include <stdbool.h>

/* A range that cannot be read is satisfied by nothing. */
bool version_satisfies(const char *version, const char *range);

/* Negative, zero or positive, as strcmp. Only the first three numbers count. */
int version_compare(const char *left, const char *right);

/* The first `parts` numbers of a plain version, such as "3.12" of "3.12.1"; NULL if it is a range or has fewer. */
char *version_series(const char *version, int parts);

/* Whether it is two to four numbers with dots between them: no pre-release, and nothing else. */
bool version_is_release(const char *version);

/* Whether every version satisfies the range. */
bool version_range_is_any(const char *range);

/* The range of the versions that satisfy both, or NULL if there are none. It leaves out what adds nothing, so a
 * plain version stays plain. */
char *version_range_intersect(const char *first, const char *second);
bool version_ranges_overlap(const char *first, const char *second);
