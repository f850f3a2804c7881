/* One page of a long result, such as a search, a listing or a diff. It says how to get the next. */
#pragma once
#include <glib.h>
#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

enum { PAGE_BYTES = 25000, PAGE_MAX_BYTES = 300000 };

/* Begins the last line of a page that is not the last. The next offset follows. */
#define PAGE_MORE_LINES "[there are more lines; offset "

typedef struct {
    int64_t offset; /* the lines to skip; a very long one counts as several */
    int64_t max_lines;
    size_t max_bytes;
    const json_t *env; /* variables to mask; optional */

    GString *gathered;
    int64_t lines;
    size_t bytes; /* past the offset */
    bool has_more;
} Page;

/* Reads "offset" and "page_bytes", which is PAGE_BYTES unless given. `max_lines` 0 leaves the limit to that. */
Page page_start(const json_t *args, int64_t max_lines, const json_t *env);
void page_clear(Page *page);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Page, page_clear)

/* Each takes whole lines of the result, from its first, and returns false once the page needs no more. */
bool page_add(Page *page, const char *text, size_t size);
bool page_printf(Page *page, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* A line of a listing. The size is shown for the kind "file". */
bool page_add_entry(Page *page, const char *path, const char *kind, uint64_t size);

/* Valid UTF-8, masked before it is cut. */
char *page_text(const Page *page, const char *if_empty);
