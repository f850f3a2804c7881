/* What a reviewer should know before trusting a check, judged from the names and lines of the changed files. */
#pragma once
#include <jansson.h>

/* The `patterns` argument of the git job "changes". */
json_t *notes_patterns(void);

/* {"check", "deleted", "skipped"}: the paths that are part of the check, that lose tests, and that skip some.
 * `files` is that job's list, and `check` the text of the check's command and script. */
json_t *notes_find(const json_t *files, const char *check);
