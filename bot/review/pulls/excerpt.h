/* The part of a CI log that explains a failure. */
#pragma once
#include <glib.h>

/* About `limit` bytes, without colours or timestamps: the step that failed if the log marks it, and of that the
 * first errors with the lines around them, and the end. */
char *log_excerpt(const char *log, size_t limit);

/* The same, but the lines that contain `words`, whatever their letter case, from the whole log. */
char *log_search(const char *log, const char *words, size_t limit);

/* Four short lines of a failed step's output: the two that best name its cause, and the last ones. */
char *log_cause(const char *output);
