/* What the gate looks for in paths and files. Pure functions. */
#pragma once
#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
    const char *data;
    size_t size;
} Content;

/* Names the kind of the first credential that `now` holds and `before` does not, and gives its line; else NULL.
 * `literals` is an optional array of further values that count. */
const char *content_find_secret(Content now, Content before, const json_t *literals, size_t *line);

enum { CONFLICT_MARKER_WIDTH = 7 };

/* A quick test: whether it is text with a run of "<" or ">" that is long enough for a marker. */
bool content_may_have_markers(Content content);

/* Counts the lines that open or close a conflict, with `width` signs and a label. A line of "=" alone is no evidence,
 * since it also underlines headings. `first_line` is optional. */
size_t content_count_markers(Content content, size_t width, size_t *first_line);

/* Whether a checkout of the path would write into .git or outside the work tree. */
bool content_is_unsafe_path(const char *path);

typedef struct {
    char oid[65];
    int64_t size;
} LfsPointer;

bool content_parse_lfs_pointer(Content content, LfsPointer *pointer);
