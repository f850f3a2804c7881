/* Numbered lines of a file, as read_file shows them. */
#pragma once
#include <glib.h>
#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

/* Picks lines `first` to `last` (from 1; 0 means the end) out of text that arrives in pieces, and counts the rest. It
 * keeps about `limit` bytes, however long the text or a line is. The variables of `env` (optional) are masked. */
typedef struct LineRange LineRange;
LineRange *line_range_new(int64_t first, int64_t last, size_t limit, const json_t *env, GError **error);
void line_range_free(LineRange *range);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(LineRange, line_range_free)

/* Shows the first line from that byte, counted from 1, and has a line that is cut say where to read on. */
void line_range_set_column(LineRange *range, int64_t column);

/* A piece may end anywhere, even inside a character or a masked value. */
void line_range_feed(LineRange *range, const char *data, size_t size);

/* Appends the lines with their numbers, and says how to read on if there are more. */
G_GNUC_WARN_UNUSED_RESULT bool line_range_finish(LineRange *range, GString *out, GError **error);

/* All of that for a text in memory. */
bool content_show_lines(const char *text, int64_t first, int64_t last, size_t limit, GString *out, GError **error);
