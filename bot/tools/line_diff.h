/* The difference between two texts, for showing. */
#pragma once

/* The hunks of a unified diff with three lines of context; empty if the texts are equal. Where thousands of lines lie
 * between the first change and the last, all of them count as replaced. */
char *line_diff(const char *before, const char *after);
