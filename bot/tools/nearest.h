/* Finds the lines of a file that are most like a text, for an edit whose `old` is not there. */
#pragma once
#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* Reads the regular file `fd` once, a piece at a time. White space and letter case do not count. False if no run of
 * lines holds even half of the text. */
bool nearest_lines(int fd, const char *text, int64_t *first, int64_t *last);
