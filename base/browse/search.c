#include "base/browse/search.h"

#include <string.h>

#include "base/browse/page.h"
#include "base/browse/pattern.h"
#include "base/json.h"
#include "base/mask.h"
#include "base/text.h"
#include "base/token.h"

#define BYTE_ORDER_MARK "\xEF\xBB\xBF"

enum { MAX_MATCHES = 200, MAX_LINE_BYTES = 300, LEAD_BYTES = 80, MAX_CONTEXT = 20, MAX_SKIPPED = 5 };

struct Search {
    Pattern *pattern;
    bool spans_lines;    /* it can be tried on a whole file first, which is much quicker */
    const char *if_none; /* a likely reason for finding nothing; may be NULL */
    size_t context;
    Page page;
    GString *skipped;
    unsigned skipped_count;
};

typedef struct {
    const char *start, *next;
    size_t length, number; /* without its ending; from 1 */
} Line;

typedef struct {
    const char *path, *start, *end;
    GStrv masked; /* its lines, if it holds a private key: only the header tells that a line belongs to one */
} File;

Search *search_new(const json_t *args, const json_t *env, GError **error)
{
    const char *text = json_require_text(args, "pattern", error);
    Pattern *pattern = text ? pattern_new(text, json_get_bool(args, "ignore_case", false), error) : NULL;
    if (!pattern)
        return NULL;
    int64_t context = json_get_int(args, "context", 0);
    /* On a whole file these would miss a line that matches alone, or run on to the file's end from each byte. */
    bool needs_lines = g_regex_match_simple("\\\\[AzZGDpPRSW]|\\([?*](?!:|i\\))|\\[\\^|[*+?}]\\+", text, 0, 0);
    bool has_line_break = g_regex_match_simple("\\n|(?<!\\\\)\\\\n(?![^[]*\\])", text, 0, 0);
    Search search = {.pattern = pattern,
                     .if_none = has_line_break ? "each line is searched by itself, so \\n matches nothing" : NULL,
                     .spans_lines = !needs_lines,
                     .context = (size_t)CLAMP(context, 0, MAX_CONTEXT),
                     .page = page_start(args, context > 0 ? 0 : MAX_MATCHES, env),
                     .skipped = g_string_new(NULL)};
    return g_memdup2(&search, sizeof search);
}

void search_free(Search *search)
{
    pattern_free(search->pattern);
    page_clear(&search->page);
    g_string_free(search->skipped, TRUE);
    g_free(search);
}

static File file_of(const char *path, const char *data, size_t size)
{
    size_t mark = strlen(BYTE_ORDER_MARK);
    return (File){path, data + (size >= mark && memcmp(data, BYTE_ORDER_MARK, mark) == 0 ? mark : 0), data + size,
                  NULL};
}

static bool is_utf16(const char *data, size_t size)
{
    return size >= 2 && (memcmp(data, "\xFF\xFE", 2) == 0 || memcmp(data, "\xFE\xFF", 2) == 0);
}

static bool is_binary(const char *data, size_t size)
{
    g_autoptr(GBytes) content = g_bytes_new_static(data, size);
    return content_is_binary(content);
}

/* Moves to the line at `next`, if there is one. */
static bool line_advance(Line *line, const File *file)
{
    const char *start = line->next;
    if (start == file->end)
        return false;
    const char *newline = memchr(start, '\n', (size_t)(file->end - start));
    size_t length = (size_t)((newline ?: file->end) - start);
    *line = (Line){start, start + length + (newline != NULL), length - (length > 0 && start[length - 1] == '\r'),
                   line->number + 1};
    return true;
}

bool search_hits(const Search *search, const char *data, size_t size)
{
    if (is_utf16(data, size))
        return true;
    File file = file_of(NULL, data, size);
    if (is_binary(data, size) ||
        (search->spans_lines &&
         pattern_find(search->pattern, file.start, (size_t)(file.end - file.start), NULL) == MATCH_NONE))
        return false;
    for (Line line = {.next = file.start}; line_advance(&line, &file);)
        if (pattern_find(search->pattern, line.start, line.length, NULL) != MATCH_NONE)
            return true;
    return false;
}

int64_t search_files_needed(const Search *search)
{
    /* A line takes five bytes at the least. */
    return search->page.offset + MIN(search->page.max_lines, PAGE_BYTES / 5) + 1;
}

/* Of a long line, the part where the match is, and where read_file finds that. */
static bool show_line(Search *search, const File *file, const Line *line, char mark)
{
    g_autofree char *valid = text_from_bytes(line->start, line->length);
    g_autofree char *text =
        g_strchomp(mask_text(search->page.env, file->masked ? file->masked[line->number - 1] : valid));
    size_t length = strlen(text), at = 0;
    if (length <= MAX_LINE_BYTES)
        return page_printf(&search->page, "%s%c%zu%c%s\n", file->path, mark, line->number, mark, text);
    pattern_find(search->pattern, text, length, &at);
    at = text_complete_length(text, at - MIN(at, LEAD_BYTES));
    int shown = (int)text_complete_length(text + at, MIN(length - at, MAX_LINE_BYTES));
    return page_printf(&search->page, "%s%c%zu%c%s%.*s%s [start_column %zu of %zu]\n", file->path, mark, line->number,
                       mark, at ? "…" : "", shown, text + at, text[at + (size_t)shown] ? "…" : "", at + 1, length);
}

/* `last` is the last line that was shown, or stands before the file's first. */
static void show_lines_before(Search *search, const File *file, Line last, const Line *match)
{
    bool has_gap = last.number == 0 || last.number + search->context + 1 < match->number;
    if (search->context > 0 && search->page.lines > 0 && has_gap)
        page_printf(&search->page, "--\n");
    while (search->context > 0 && line_advance(&last, file) && last.number < match->number)
        if (last.number + search->context >= match->number)
            show_line(search, file, &last, '-');
}

static void show_matches(Search *search, const File *file)
{
    Line last = {.next = file->start};
    size_t context_ends = 0;
    for (Line line = last; !search->page.has_more && line_advance(&line, file);) {
        Match match = pattern_find(search->pattern, line.start, line.length, NULL);
        if (match == MATCH_GAVE_UP) {
            search_skip(search, file->path, "the pattern takes too many steps on one of its lines");
            return;
        }
        if (match == MATCH_NONE && line.number > context_ends)
            continue;
        show_lines_before(search, file, last, &line);
        show_line(search, file, &line, match == MATCH_FOUND ? ':' : '-');
        context_ends = match == MATCH_FOUND ? line.number + search->context : context_ends;
        last = line;
    }
}

static GStrv lines_with_keys_masked(const File *file)
{
    size_t size = (size_t)(file->end - file->start);
    if (!memmem(file->start, size, "PRIVATE KEY", strlen("PRIVATE KEY")))
        return NULL;
    g_autofree char *text = text_from_bytes(file->start, size);
    g_autofree char *masked = token_mask(text);
    return g_strsplit(masked, "\n", -1);
}

bool search_add(Search *search, const char *path, const char *data, size_t size)
{
    if (is_utf16(data, size)) {
        search_skip(search, path, "it is in UTF-16");
    } else if (search_hits(search, data, size)) {
        File file = file_of(path, data, size);
        g_auto(GStrv) masked = lines_with_keys_masked(&file);
        file.masked = masked;
        show_matches(search, &file);
    }
    return !search->page.has_more;
}

void search_skip(Search *search, const char *path, const char *why)
{
    g_autofree char *name = g_utf8_make_valid(path, -1);
    if (search->skipped_count++ < MAX_SKIPPED)
        g_string_append_printf(search->skipped, "[not searched: %s, since %s]\n", name, why);
}

void search_note_no_files(Search *search)
{
    search->if_none = "no file was searched: `glob` and `path` take none that git does not ignore";
}

char *search_text(const Search *search)
{
    g_autofree char *page = page_text(&search->page, "No matches.\n");
    GString *text = g_string_append(g_string_new(page), search->skipped->str);
    if (search->if_none && search->page.lines == 0)
        g_string_append_printf(text, "[%s]\n", search->if_none);
    if (search->skipped_count > MAX_SKIPPED)
        g_string_append_printf(text, "[nor were %u more]\n", search->skipped_count - MAX_SKIPPED);
    return g_string_free(text, FALSE);
}
