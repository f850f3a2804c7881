#include "bot/tools/files_text.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/fd.h"

#define BYTE_ORDER_MARK "\xEF\xBB\xBF"

enum { MAX_LINES_NAMED = 8 };

static size_t count_newlines(const char *data, size_t size)
{
    size_t count = 0;
    for (size_t i = 0; i < size; i++)
        count += data[i] == '\n';
    return count;
}

static GString *with_lf_endings(const char *text)
{
    GString *plain = g_string_new(NULL);
    for (; *text; text++)
        if (text[0] != '\r' || text[1] != '\n')
            g_string_append_c(plain, *text);
    return plain;
}

/* The part of a file that is in memory. Once `*failure` is set, what is read means nothing. */
typedef struct {
    int fd;
    size_t size;
    GError **failure;
    size_t start, length;
    char data[EDIT_WINDOW_BYTES];
} Window;

static void window_move(Window *file, size_t at)
{
    file->start = at - at % sizeof file->data;
    file->length = MIN(sizeof file->data, file->size - file->start);
    ssize_t count = pread(file->fd, file->data, file->length, (off_t)file->start);
    if (count != (ssize_t)file->length && !*file->failure)
        fail_errno(file->failure, count < 0 ? errno : EIO, "reading the file");
}

static char byte_at(Window *file, size_t at)
{
    if (at >= file->size)
        return '\0';
    if (at < file->start || at >= file->start + file->length)
        window_move(file, at);
    return file->data[at - file->start];
}

static bool is_crlf_at(Window *file, size_t at)
{
    return byte_at(file, at) == '\r' && byte_at(file, at + 1) == '\n';
}

/* A search through a file, in which CRLF reads as LF and counts as one character. */
typedef struct {
    Window file;
    const GString *wanted;
    size_t loaded; /* bytes of the file that have gone into `text` */
    GString *text; /* what is yet to be searched begins at `from` */
    size_t from;
    size_t position, line; /* of `from`, in the file's characters and lines */
} Search;

static Search search_start(const Window *file, const GString *wanted)
{
    return (Search){.file = *file, .wanted = wanted, .text = g_string_new(NULL), .line = 1};
}

static void search_clear(Search *search)
{
    g_string_free(search->text, TRUE);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Search, search_clear)

static void search_skip(Search *search, size_t characters)
{
    search->line += count_newlines(search->text->str + search->from, characters);
    search->from += characters;
    search->position += characters;
}

/* Keeps the end of the text, where a match may have begun. */
static void search_load_more(Search *search)
{
    size_t left = search->text->len - search->from;
    search_skip(search, left - MIN(left, search->wanted->len - 1));
    g_string_erase(search->text, 0, (gssize)search->from);
    search->from = 0;
    size_t end = MIN(search->file.size, search->loaded + MAX(search->wanted->len, EDIT_WINDOW_BYTES));
    for (; search->loaded < end; search->loaded++)
        if (!is_crlf_at(&search->file, search->loaded))
            g_string_append_c(search->text, byte_at(&search->file, search->loaded));
}

/* Moves to the start of the next match, if there is one. */
static bool search_find(Search *search)
{
    for (;; search_load_more(search)) {
        const char *rest = search->text->str + search->from;
        const char *match = memmem(rest, search->text->len - search->from, search->wanted->str, search->wanted->len);
        if (match)
            search_skip(search, (size_t)(match - rest));
        if (match || search->loaded == search->file.size)
            return match != NULL;
    }
}

/* A file being copied to `out`, measured in a Search's characters. */
typedef struct {
    Window file;
    size_t at;
    int out;
    GString *unwritten;
    size_t written;
    const char *ending; /* of the line that ends at `line_end`, which a long one must not be searched for again */
    size_t line_end;
} Copy;

static void copy_flush(Copy *copy)
{
    if (!*copy->file.failure)
        fd_write_all(copy->out, copy->unwritten->str, copy->unwritten->len, copy->file.failure);
    copy->written += copy->unwritten->len;
    g_string_truncate(copy->unwritten, 0);
}

static void copy_put(Copy *copy, char byte)
{
    if (g_string_append_c(copy->unwritten, byte)->len >= EDIT_WINDOW_BYTES)
        copy_flush(copy);
}

static size_t offset_after(Copy *copy, size_t characters)
{
    size_t at = copy->at;
    for (; characters > 0; characters--)
        at += 1 + is_crlf_at(&copy->file, at);
    return at;
}

static void copy_until(Copy *copy, size_t end)
{
    for (; copy->at < end; copy->at++)
        copy_put(copy, byte_at(&copy->file, copy->at));
}

static void copy_characters(Copy *copy, size_t characters)
{
    copy_until(copy, offset_after(copy, characters));
}

/* Of the line that the copy has reached or, if that has none, of the one before. */
static const char *line_ending_here(Copy *copy)
{
    if (copy->ending && copy->at <= copy->line_end)
        return copy->ending;
    Window *file = &copy->file;
    copy->line_end = copy->at;
    while (copy->line_end < file->size && byte_at(file, copy->line_end) != '\n')
        copy->line_end++;
    size_t newline = copy->line_end;
    while (newline > 0 && byte_at(file, newline) != '\n')
        newline--;
    copy->ending = newline > 0 && is_crlf_at(file, newline - 1) ? "\r\n" : "\n";
    return copy->ending;
}

/* What the two texts share at either end is copied, so that the lines quoted as context keep their own endings. */
static void replace_here(Copy *copy, const GString *old, const GString *new)
{
    size_t shorter = MIN(old->len, new->len);
    size_t prefix = 0;
    size_t suffix = 0;
    while (prefix < shorter && old->str[prefix] == new->str[prefix])
        prefix++;
    while (prefix + suffix < shorter && old->str[old->len - 1 - suffix] == new->str[new->len - 1 - suffix])
        suffix++;
    copy_characters(copy, prefix);

    /* Each new line takes the ending of the old line that it stands in for, and any further ones that of the last. */
    size_t end = offset_after(copy, old->len - prefix - suffix);
    for (size_t i = prefix; i < new->len - suffix; i++) {
        if (new->str[i] != '\n') {
            copy_put(copy, new->str[i]);
            continue;
        }
        for (const char *ending = line_ending_here(copy); *ending; ending++)
            copy_put(copy, *ending);
        if (copy->line_end + 1 < end)
            copy->at = copy->line_end + 1;
    }
    copy->at = end;
    copy_characters(copy, suffix);
}

/* Begins at a match, and fails if there are more. Those that overlap count too. */
static bool check_only_match(Search *search, GError **error)
{
    g_autoptr(GString) lines = g_string_new(NULL);
    int named = 0;
    bool more = true;
    for (; more && named < MAX_LINES_NAMED; named++) {
        g_string_append_printf(lines, "%s%zu", named ? ", " : "", search->line);
        search_skip(search, 1);
        more = search_find(search);
    }
    return named == 1 || fail(error, ERROR_CONFLICT,
                              "`old` occurs more than once, at lines %s%s" NEXT_STEP
                              "Quote more of the lines around the one you mean, or set replace_all.",
                              lines->str, more ? " and more" : "");
}

static bool check_matches(const Window *file, const GString *old, Replacement *replacement, GError **error)
{
    g_auto(Search) search = search_start(file, old);
    if (!search_find(&search))
        return fail(error, ERROR_NOT_FOUND,
                    "`old` is not in the file" NEXT_STEP "Copy the text exactly, with its spaces and tabs.");
    replacement->first_line = search.line;
    return replacement->everywhere || check_only_match(&search, error);
}

static bool replace_matches(Copy *copy, const GString *old, const GString *new, Replacement *replacement,
                            GError **error)
{
    g_auto(Search) search = search_start(&copy->file, old);
    replacement->count = 0;
    for (size_t done = 0; search_find(&search); done = search.position, replacement->count++) {
        copy_characters(copy, search.position - done);
        replace_here(copy, old, new);
        search_skip(&search, old->len);
        if (copy->written + copy->unwritten->len > replacement->limit)
            return fail(error, ERROR_TOO_LARGE, "the file would grow past %zu MiB", replacement->limit >> 20);
    }
    copy_until(copy, copy->file.size);
    copy_flush(copy);
    return true;
}

bool content_replace(int fd, size_t size, int out, Replacement *replacement, GError **error)
{
    g_autoptr(GString) old = with_lf_endings(replacement->old);
    g_autoptr(GString) new = with_lf_endings(replacement->new);
    if (old->len == 0)
        return fail(error, ERROR_INVALID, "`old` is empty; write_file makes a whole file");
    if (g_string_equal(old, new))
        return fail(error, ERROR_INVALID, "`old` and `new` are the same");
    g_autoptr(GError) failure = NULL;
    g_autoptr(GError) refusal = NULL;
    g_autoptr(GString) unwritten = g_string_new(NULL);
    Copy copy = {.file = {.fd = fd, .size = size, .failure = &failure}, .out = out, .unwritten = unwritten};
    bool replaced = check_matches(&copy.file, old, replacement, &refusal) &&
                    replace_matches(&copy, old, new, replacement, &refusal);
    return (replaced && !failure) || fail_take(error, failure ? &failure : &refusal);
}

bool text_style_feed(TextStyle *style, const char *data, size_t size)
{
    size_t mark = strlen(BYTE_ORDER_MARK);
    if (!style->started)
        style->has_mark = size >= mark && memcmp(data, BYTE_ORDER_MARK, mark) == 0;
    style->started = true;
    for (size_t i = 0; i < size && !style->has_bare_lf; style->previous = data[i++]) {
        style->has_crlf |= data[i] == '\n' && style->previous == '\r';
        style->has_bare_lf = data[i] == '\n' && style->previous != '\r';
    }
    return size > 0 && !style->has_bare_lf;
}

GBytes *text_style_apply(const TextStyle *style, const char *text)
{
    GString *styled = g_string_new(style->has_mark && !g_str_has_prefix(text, BYTE_ORDER_MARK) ? BYTE_ORDER_MARK : "");
    bool crlf = style->has_crlf && !style->has_bare_lf && !strchr(text, '\r');
    for (; *text; text++) {
        if (crlf && *text == '\n')
            g_string_append_c(styled, '\r');
        g_string_append_c(styled, *text);
    }
    return g_string_free_to_bytes(styled);
}
