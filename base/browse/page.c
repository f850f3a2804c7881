#include "base/browse/page.h"

#include <inttypes.h>
#include <string.h>

#include "base/json.h"
#include "base/mask.h"
#include "base/text.h"
#include "base/token.h"

enum { MAX_PIECE_BYTES = 4000 };

Page page_start(const json_t *args, int64_t max_lines, const json_t *env)
{
    int64_t offset = json_get_int(args, "offset", 0);
    int64_t bytes = json_get_int(args, "page_bytes", PAGE_BYTES);
    return (Page){.offset = CLAMP(offset, 0, G_MAXINT32),
                  .max_bytes = (size_t)CLAMP(bytes, PAGE_BYTES, PAGE_MAX_BYTES),
                  .max_lines = max_lines ?: G_MAXINT32,
                  .env = env,
                  .gathered = g_string_new(NULL)};
}

void page_clear(Page *page)
{
    g_string_free(page->gathered, TRUE);
}

bool page_add(Page *page, const char *text, size_t size)
{
    for (const char *end = text + size, *next; text < end; text = next) {
        page->has_more = page->lines >= page->offset + page->max_lines || page->bytes >= page->max_bytes;
        if (page->has_more)
            return false;
        const char *newline = memchr(text, '\n', (size_t)(end - text));
        next = newline ? newline + 1 : end;
        g_string_append_len(page->gathered, text, next - text);
        page->bytes += page->lines >= page->offset ? (size_t)(next - text) : 0;
        page->lines += newline != NULL;
    }
    return true;
}

bool page_printf(Page *page, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    g_autofree char *text = g_strdup_vprintf(format, args);
    va_end(args);
    return page_add(page, text, strlen(text));
}

bool page_add_entry(Page *page, const char *path, const char *kind, uint64_t size)
{
    g_autofree char *shown = text_size(size);
    return page_printf(page, "%s\t%s\n", path, g_str_equal(kind, "file") ? shown : kind);
}

static size_t piece_length(const char *text)
{
    size_t length = strnlen(text, MAX_PIECE_BYTES);
    const char *newline = memchr(text, '\n', length);
    return newline ? (size_t)(newline + 1 - text) : text_complete_length(text, length);
}

/* A carriage return alone would pass for a progress bar in a command's output, and hide what stands before it. */
static void append_piece(GString *out, const char *piece, size_t length)
{
    for (const char *c = piece; c < piece + length; c++) {
        if (*c == '\r' && c[1] != '\n')
            g_string_append(out, "␍");
        else
            g_string_append_c(out, *c);
    }
}

char *page_text(const Page *page, const char *if_empty)
{
    g_autofree char *valid = text_from_bytes(page->gathered->str, page->gathered->len);
    g_autofree char *without_values = mask_text(page->env, valid);
    g_autofree char *masked = token_mask_excerpts(without_values);
    if (!*masked)
        return g_strdup(if_empty);
    GString *out = g_string_new(NULL);
    const char *rest = masked;
    int64_t count = 0;
    for (size_t length; *rest && count < page->offset + page->max_lines && out->len < page->max_bytes; rest += length) {
        length = piece_length(rest);
        if (count++ >= page->offset)
            append_piece(out, rest, length);
    }
    if (out->len == 0)
        g_string_printf(out, "[that offset is past the end, which is %" PRId64 "]\n", count);
    else if (*rest || page->has_more)
        g_string_append_printf(out, "%s" PAGE_MORE_LINES "%" PRId64 " reads on]\n", rest[-1] == '\n' ? "" : "\n",
                               count);
    return g_string_free(out, FALSE);
}
