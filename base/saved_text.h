/* The one way in for a text file that a person saved. Only a byte order mark says what the encoding is: nothing is
 * guessed. text_from_saved_file (base/text.h) is the same for a caller that refuses what is not text. */
#pragma once
#include <glib.h>
#include <stdbool.h>

typedef enum { MARK_NONE, MARK_UTF8, MARK_UTF16 } ByteOrderMark;

ByteOrderMark saved_text_mark(GBytes *content);

/* Without its mark, with LF alone, and in UTF-8 if it was in UTF-16. All other bytes stay as they are, valid or not.
 * Fails only for UTF-16 that is damaged. With `is_start`, the content may end inside a character. */
GString *saved_text_decode(GBytes *content, bool is_start, GError **error);

/* For a reader who can do with less: bytes that are not UTF-8 become U+FFFD, and `*flaw` (g_free it) is then set as
 * by utf8_check_finish. Fails for a file with zero bytes too. */
char *saved_text_shown(GBytes *content, char **flaw, GError **error);

enum { UTF8_LINES_NAMED = 5 };

/* Finds the lines that are not UTF-8, in text that arrives in pieces. Begin with {0}. */
typedef struct {
    size_t lines_ended, bad_count, last_bad;
    size_t bad_lines[UTF8_LINES_NAMED];
    char unfinished[4]; /* the start of a character whose end is in the next piece */
    size_t unfinished_size;
} Utf8Check;

void utf8_check_feed(Utf8Check *check, const char *data, size_t size);

/* "line 19 is not UTF-8" or "lines 2, 3, 4, 5, 6 and 12 more are not UTF-8"; NULL if all of it is. */
char *utf8_check_finish(Utf8Check *check);

/* Both, for a whole text, and for a regular file whatever its offset. The second sets `*flaw`. */
char *utf8_find_flaw(const char *data, size_t size);
G_GNUC_WARN_UNUSED_RESULT bool utf8_check_file(int fd, char **flaw, GError **error);
