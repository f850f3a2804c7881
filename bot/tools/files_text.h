/* Editing a file's content, wherever it came from. */
#pragma once
#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* Reading and editing both go a piece at a time, so memory does not follow a file's size. */
enum { READ_MAX_BYTES = 80 << 20, EDIT_WINDOW_BYTES = 8 << 10 };

typedef struct {
    const char *old, *new;
    bool everywhere; /* otherwise `old` must occur once */
    size_t limit;    /* on the bytes that replacing may make of the file */

    /* Results. */
    unsigned count;
    size_t first_line;
} Replacement;

/* Writes the edited form of the regular file `fd` to `out`. Any line ending in `old` matches either kind, and those in
 * `new` follow the file. Every other byte stays. After a failure a part may have been written. */
G_GNUC_WARN_UNUSED_RESULT bool content_replace(int fd, size_t size, int out, Replacement *replacement, GError **error);

/* How a file ends its lines, and whether it has a byte order mark. Start from zero, and feed it the file in pieces. */
typedef struct {
    bool started, has_mark;
    bool has_crlf, has_bare_lf;
    char previous;
} TextStyle;

/* The mark is looked for in the first piece alone. Returns false once further pieces can change nothing. */
bool text_style_feed(TextStyle *style, const char *data, size_t size);

/* `text` to take that file's place: with CRLF endings if it has only those, and with its byte order mark. */
GBytes *text_style_apply(const TextStyle *style, const char *text);
