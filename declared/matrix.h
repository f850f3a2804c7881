/* A job's matrix. */
#pragma once
#include <jansson.h>

enum { MATRIX_MAX_ENTRIES = 256 };

/* The entries, each an object, with `exclude` and `include` applied. There is always one. What is not known about the
 * matrix is unknown in them, as expression.h says. */
json_t *matrix_entries(json_t *matrix);

/* The values that say which part of the work an entry does, such as a package or a shard, and not on what. Entries
 * that differ in this are all run. Empty if there are none. */
char *matrix_part(json_t *entry);

/* How far an entry is from a plain run on Linux with released versions; 0 is nearest. */
int matrix_oddness(json_t *entry);
