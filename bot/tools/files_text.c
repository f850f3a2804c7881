#include "bot/tools/files_text.h"

#include <string.h>

#include "base/error.h"

#define BYTE_ORDER_MARK "\xEF\xBB\xBF"

enum { BINARY_PROBE_BYTES = 8000, MAX_LINES_NAMED = 8 };

bool content_is_binary(GBytes *content)
{
    size_t size;
    const char *data = g_bytes_get_data(content, &size);
    return size > 0 && memchr(data, '\0', MIN(size, BINARY_PROBE_BYTES));
}

static size_t count_newlines(const char *data, size_t size)
{
    size_t count = 0;
    for (size_t i = 0; i < size; i++)
        count += data[i] == '\n';
    return count;
}

static bool is_crlf_at(const char *data, size_t size, size_t at)
{
    return at + 1 < size && data[at] == '\r' && data[at + 1] == '\n';
}

static GString *with_lf_endings(const char *data, size_t size)
{
    GString *plain = g_string_sized_new(size);
    for (size_t at = 0; at < size; at++)
        if (!is_crlf_at(data, size, at))
            g_string_append_c(plain, data[at]);
    return plain;
}

/* A file being copied to `out`, measured in the characters of its with_lf_endings form. */
typedef struct {
    const char *data;
    size_t size, at;
    GString *out;
    const char *ending; /* of the line that ends at `line_end`, which a long one must not be searched for again */
    size_t line_end;
} Copy;

static size_t offset_after(const Copy *copy, size_t characters)
{
    size_t at = copy->at;
    for (; characters > 0; characters--)
        at += 1 + is_crlf_at(copy->data, copy->size, at);
    return at;
}

static void copy_characters(Copy *copy, size_t characters)
{
    size_t end = offset_after(copy, characters);
    g_string_append_len(copy->out, copy->data + copy->at, (gssize)(end - copy->at));
    copy->at = end;
}

/* Of the line that the copy has reached or, if that has none, of the one before. */
static const char *line_ending_here(Copy *copy)
{
    if (copy->ending && copy->at <= copy->line_end)
        return copy->ending;
    const char *newline = memchr(copy->data + copy->at, '\n', copy->size - copy->at);
    copy->line_end = newline ? (size_t)(newline - copy->data) : copy->size;
    if (!newline)
        newline = memrchr(copy->data, '\n', copy->at);
    copy->ending = newline && newline > copy->data && newline[-1] == '\r' ? "\r\n" : "\n";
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
            g_string_append_c(copy->out, new->str[i]);
            continue;
        }
        g_string_append(copy->out, line_ending_here(copy));
        const char *replaced = memchr(copy->data + copy->at, '\n', end - copy->at);
        if (replaced && replaced + 1 < copy->data + end)
            copy->at = (size_t)(replaced + 1 - copy->data);
    }
    copy->at = end;
    copy_characters(copy, suffix);
}

static const char *find_from(const GString *text, const char *from, const GString *wanted)
{
    return memmem(from, (size_t)(text->str + text->len - from), wanted->str, wanted->len);
}

static size_t line_of(const GString *text, const char *place)
{
    return 1 + count_newlines(text->str, (size_t)(place - text->str));
}

static bool fail_ambiguous(const GString *text, const GString *old, GError **error)
{
    g_autoptr(GString) lines = g_string_new(NULL);
    const char *match = find_from(text, text->str, old);
    for (int i = 0; match && i < MAX_LINES_NAMED; i++, match = find_from(text, match + 1, old))
        g_string_append_printf(lines, "%s%zu", i ? ", " : "", line_of(text, match));
    return fail(error, ERROR_CONFLICT,
                "`old` occurs more than once, at lines %s%s" NEXT_STEP
                "Quote more of the lines around the one you mean, or set replace_all.",
                lines->str, match ? " and more" : "");
}

static bool fail_absent(const GString *text, const GString *old, GError **error)
{
    g_autofree char *first = g_strdup(old->str + strspn(old->str, " \t\n"));
    first[strcspn(first, "\n")] = '\0';
    g_autoptr(GString) wanted = g_string_new(g_strchomp(first));
    const char *near = wanted->len > 0 ? find_from(text, text->str, wanted) : NULL;
    if (near)
        fail(error, ERROR_NOT_FOUND, "`old` is not in the file, though its first line is like line %zu",
             line_of(text, near));
    else
        fail(error, ERROR_NOT_FOUND, "`old` is not in the file");
    return fail_next_step(error, "Read the file again and copy the text exactly, with its spaces and tabs.");
}

GBytes *content_replace(GBytes *content, Replacement *replacement, GError **error)
{
    size_t size;
    const char *data = g_bytes_get_data(content, &size);
    g_autoptr(GString) text = with_lf_endings(data, size);
    g_autoptr(GString) old = with_lf_endings(replacement->old, strlen(replacement->old));
    g_autoptr(GString) new = with_lf_endings(replacement->new, strlen(replacement->new));
    if (old->len == 0)
        return or_null(fail(error, ERROR_INVALID, "`old` is empty; write_file makes a whole file"));
    if (g_string_equal(old, new))
        return or_null(fail(error, ERROR_INVALID, "`old` and `new` are the same"));
    const char *match = find_from(text, text->str, old);
    if (!match)
        return or_null(fail_absent(text, old, error));
    if (!replacement->everywhere && find_from(text, match + 1, old))
        return or_null(fail_ambiguous(text, old, error));

    replacement->first_line = line_of(text, match);
    replacement->count = 0;
    g_autoptr(GString) out = g_string_sized_new(size);
    Copy copy = {.data = data, .size = size, .out = out};
    const char *done = text->str;
    for (; match; match = find_from(text, done, old), replacement->count++) {
        copy_characters(&copy, (size_t)(match - done));
        replace_here(&copy, old, new);
        done = match + old->len;
        if (out->len > EDIT_MAX_BYTES)
            return or_null(fail(error, ERROR_TOO_LARGE, "the file would grow past %d MiB", EDIT_MAX_BYTES >> 20));
    }
    copy_characters(&copy, (size_t)(text->str + text->len - done));
    return g_string_free_to_bytes(g_steal_pointer(&out));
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
