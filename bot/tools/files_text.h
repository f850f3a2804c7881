/* Showing and editing a file's content, wherever it came from. */
#pragma once
#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

enum { CONTENT_MAX_BYTES = 80 << 20 };

/* As git judges it: a NUL near the start. */
bool content_is_binary(GBytes *content);

/* Appends lines `first` to `last` (from 1; 0 means the end) with their numbers, within `limit` bytes, and says how to
 * read on if there are more. */
bool content_show_lines(const char *text, int64_t first, int64_t last, size_t limit, GString *out, GError **error);

typedef struct {
    const char *old, *new;
    bool everywhere; /* otherwise `old` must occur once */

    /* Results. */
    unsigned count;
    size_t first_line;
} Replacement;

/* Any line ending in `old` matches either kind, and those in `new` follow the file. Every other byte stays. */
GBytes *content_replace(GBytes *content, Replacement *replacement, GError **error);

/* `text` to take the place of `old`: with CRLF endings if that has only those, and with its byte order mark. */
GBytes *content_in_style_of(GBytes *old, const char *text);
