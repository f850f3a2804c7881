#include "bot/tools/line_range.h"

#include <inttypes.h>
#include <string.h>

#include "base/error.h"
#include "base/mask.h"
#include "base/text.h"

enum { MAX_LINE_BYTES = 2000, MAX_WIDE_BYTES = 20000, SLICE_BYTES = 8 << 10 };

struct LineRange {
    int64_t first, last;
    size_t limit;
    size_t column; /* where the first line is shown from; 0 if the reader cannot choose */
    Mask *mask;
    GString *undecoded; /* the start of a character whose end is in the next piece */
    GString *shown;
    int64_t complete; /* lines that have ended */
    int64_t passed;   /* of those, the ones that were shown or lie before `first` */

    /* The line being read. */
    GString *start;
    size_t length;
    bool ends_in_cr;
};

LineRange *line_range_new(int64_t first, int64_t last, size_t limit, const json_t *env, GError **error)
{
    if (first < 1 || (last != 0 && last < first))
        return or_null(fail(error, ERROR_INVALID, "lines count from 1, and end_line may not come before start_line"));
    LineRange *range = g_new(LineRange, 1);
    *range = (LineRange){.first = first,
                         .last = last ?: INT64_MAX,
                         .limit = limit,
                         .mask = mask_new(env),
                         .undecoded = g_string_new(NULL),
                         .shown = g_string_new(NULL),
                         .start = g_string_new(NULL)};
    return range;
}

void line_range_set_column(LineRange *range, int64_t column)
{
    range->column = (size_t)MAX(column, 1);
}

void line_range_free(LineRange *range)
{
    mask_free(range->mask);
    g_string_free(range->undecoded, TRUE);
    g_string_free(range->shown, TRUE);
    g_string_free(range->start, TRUE);
    g_free(range);
}

static bool is_full(const LineRange *range)
{
    return range->complete >= range->last || range->shown->len >= range->limit;
}

static size_t bytes_to_skip(const LineRange *range)
{
    return range->complete + 1 == range->first && range->column > 0 ? range->column - 1 : 0;
}

/* A line that was asked for gets more room. */
static size_t line_width(const LineRange *range)
{
    bool is_wanted = range->first > 1 || range->last == 1 || range->column > 1;
    return is_wanted && range->complete + 1 == range->first ? MAX_WIDE_BYTES : MAX_LINE_BYTES;
}

static void show_line(LineRange *range)
{
    size_t length = range->length - range->ends_in_cr, skipped = MIN(bytes_to_skip(range), length);
    const char *text = g_string_truncate(range->start, length - skipped)->str;
    for (; (*text & 0xC0) == 0x80; text++)
        skipped++;
    g_autofree char *shown = text_clip(text, line_width(range));
    g_string_append_printf(range->shown, "%" PRId64 "\t%s%s", range->complete + 1, skipped ? "…" : "", shown);
    if (length - skipped > line_width(range)) {
        g_string_append_printf(range->shown, " [the line has %zu bytes; start_line %" PRId64, length,
                               range->complete + 1);
        if (range->column > 0)
            g_string_append_printf(range->shown, " with start_column %zu", skipped + strlen(shown) - strlen("…") + 1);
        g_string_append(range->shown, " reads on]");
    }
    g_string_append_c(range->shown, '\n');
}

static void end_line(LineRange *range)
{
    if (!is_full(range) && ++range->passed >= range->first)
        show_line(range);
    range->complete++;
    range->length = 0;
    range->ends_in_cr = false;
    g_string_truncate(range->start, 0);
}

static void extend_line(LineRange *range, const char *text, size_t size)
{
    if (size == 0)
        return;
    size_t skip = MIN(size, bytes_to_skip(range) - MIN(bytes_to_skip(range), range->length));
    g_string_append_len(range->start, text + skip, (gssize)MIN(size - skip, 2 * line_width(range) - range->start->len));
    range->length += size;
    range->ends_in_cr = text[size - 1] == '\r';
}

/* Masks before it cuts a line, or the start of a value could show. */
static void decode_pending(LineRange *range, bool last)
{
    GString *raw = range->undecoded;
    size_t size = last ? raw->len : text_complete_length(raw->str, raw->len);
    g_autofree char *valid = text_from_bytes(raw->str, size);
    g_string_erase(raw, 0, (gssize)size);
    g_autoptr(GString) text = g_string_new(NULL);
    mask_feed(range->mask, valid, strlen(valid), last, text);
    const char *line = text->str;
    for (const char *newline; (newline = strchr(line, '\n')); line = newline + 1) {
        extend_line(range, line, (size_t)(newline - line));
        end_line(range);
    }
    extend_line(range, line, strlen(line));
}

void line_range_feed(LineRange *range, const char *data, size_t size)
{
    /* In slices, since decoding and masking each make a copy, which may be larger. */
    for (size_t at = 0; at < size; at += SLICE_BYTES) {
        g_string_append_len(range->undecoded, data + at, (gssize)MIN(size - at, SLICE_BYTES));
        decode_pending(range, false);
    }
}

bool line_range_finish(LineRange *range, GString *out, GError **error)
{
    decode_pending(range, true);
    if (range->length > 0)
        end_line(range);
    int64_t total = range->complete;
    if (range->first > MAX(total, 1))
        return fail(error, ERROR_INVALID, "start_line is %" PRId64 ", but the last line is %" PRId64, range->first,
                    total);
    g_string_append(out, total == 0 ? "(the file is empty)\n" : range->shown->str);
    if (range->passed < total)
        g_string_append_printf(out, "[%" PRId64 " lines in all; start_line %" PRId64 " reads on]\n", total,
                               range->passed + 1);
    return true;
}

bool content_show_lines(const char *text, int64_t first, int64_t last, size_t limit, GString *out, GError **error)
{
    g_autoptr(LineRange) range = line_range_new(first, last, limit, NULL, error);
    if (!range)
        return false;
    line_range_feed(range, text, strlen(text));
    return line_range_finish(range, out, error);
}
