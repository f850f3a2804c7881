/* Which changed files lie in a project, or are in a language, whose tests did not run. Pure. */
#pragma once
#include "bot/review/receipts/evidence.h"

/* Adds their paths, borrowed from the change. The commit's own run must have been checked. */
void coverage_find_unchecked(const Evidence *evidence, GPtrArray *paths);

/* The families of ecosystems that have the file's language, each between spaces; or NULL. */
const char *coverage_families_of(const char *path);

/* Whether the tests of every project ran. */
bool coverage_is_whole(const Evidence *evidence);
