/* Version ranges as npm writes them, which covers the bare "20" or "3.12" of a version file too. */
#pragma once
#include <stdbool.h>

/* A range that cannot be read is satisfied by nothing. */
bool version_satisfies(const char *version, const char *range);

/* Negative, zero or positive, as strcmp. */
int version_compare(const char *left, const char *right);

/* The first `parts` numbers of a plain version, such as "3.12" of "3.12.1"; NULL if it is a range or has fewer. */
char *version_series(const char *version, int parts);
