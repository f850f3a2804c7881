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

/* Whether a checkout of the path would write into .git or outside the work tree. */
bool content_is_unsafe_path(const char *path);

typedef struct {
    char oid[65];
    int64_t size;
} LfsPointer;

bool content_parse_lfs_pointer(Content content, LfsPointer *pointer);
