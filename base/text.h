/* UTF-8 text from bytes that nobody vouches for. Every result is valid UTF-8; g_free it. */
#pragma once
#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* Invalid bytes and NULs become U+FFFD. */
char *text_from_bytes(const void *data, size_t size);

/* As git judges it: a NUL near the start. */
bool content_is_binary(GBytes *content);

/* How much of a piece of UTF-8 can be handled now: all but a last character that the next piece may complete. */
size_t text_complete_length(const char *data, size_t size);

/* A text file as editors save it: UTF-8 or UTF-16, with or without a byte order mark, with any line endings. The
 * result has LF alone. Anything else fails, naming the line. */
char *text_from_saved_file(GBytes *content, GError **error);

/* The next three mask the tokens of a text that is too long, since nothing could recognise half of one afterwards. */

/* At most `limit` bytes, cut between characters and ending in "…" if cut. */
char *text_clip(const char *text, size_t limit);

/* Keeps about `limit` bytes from the start and the end, and says how many were left out between them. */
char *text_head_tail(const char *text, size_t limit);

/* Like text_clip, with each run of white space and control characters as one space. */
char *text_one_line(const char *text, size_t limit);

/* Replaces every `old`, which is not empty, in one pass. g_string_replace moves the rest of the text each time. */
void text_replace(GString *text, const char *old, const char *replacement);

/* A Markdown code block whose fence is longer than any run of backticks in the text. */
char *text_code_block(const char *text);

/* "chart.png" and 2 give "chart-2.png". */
char *text_numbered_name(const char *name, int number);

/* "850 bytes", "1.5 MiB" */
char *text_size(uint64_t bytes);

/* "45 s", "3 min 20 s", "2 h 5 min" */
char *text_duration(int64_t seconds);

/* "2026-12-25 06:40:50", in UTC, from milliseconds since the epoch. */
char *text_time(int64_t ms);

/* `bytes` bytes from the kernel's generator, in hexadecimal. */
char *text_random_hex(size_t bytes);

static inline bool text_is_empty(const char *text)
{
    return !text || !*text;
}
