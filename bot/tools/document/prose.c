#include "bot/tools/document/prose.h"

#include <string.h>

/* Deeper levels get no more, or a small page could make a huge text. */
enum { MAX_INDENT = 40 };

Prose prose_begin(bool is_one_line)
{
    return (Prose){g_string_new(NULL), g_string_new(NULL), g_string_new(NULL), .is_one_line = is_one_line};
}

void prose_clear(Prose *prose)
{
    g_string_free(prose->text, TRUE);
    g_string_free(prose->indent, TRUE);
    g_string_free(prose->marker, TRUE);
}

void prose_break(Prose *prose, unsigned newlines)
{
    /* An item's first paragraph stands beside its marker. */
    if (prose->is_one_line)
        prose->space = true;
    else if (prose->marker->len == 0)
        prose->newlines = MAX(prose->newlines, newlines);
}

static void begin_word(Prose *prose)
{
    GString *text = prose->text;
    prose->began_with_space |= text->len == 0 && prose->space;
    if (text->len > 0 && prose->newlines > 0)
        g_string_append(text, prose->newlines > 1 ? "\n\n" : "\n");
    if (text->len == 0 || prose->newlines > 0) {
        g_string_append_len(text, prose->indent->str, (gssize)(prose->indent->len - prose->marker->len));
        g_string_append(text, prose->marker->str);
        g_string_truncate(prose->marker, 0);
    } else if (prose->space) {
        g_string_append(text, prose->divider ? " | " : " ");
    }
    prose->divider = false;
    prose->newlines = 0;
    prose->space = false;
}

/* Of white space, a no-break space included. */
static size_t space_length(const char *at)
{
    return at[0] == '\xC2' && at[1] == '\xA0' ? 2 : g_ascii_isspace(*at);
}

void prose_add_words(Prose *prose, const char *words)
{
    while (*words) {
        size_t length = space_length(words);
        if (length > 0) {
            prose->space = true;
        } else {
            while (words[length] && !space_length(words + length))
                length++;
            begin_word(prose);
            g_string_append_len(prose->text, words, (gssize)length);
        }
        words += length;
    }
}

void prose_add_verbatim(Prose *prose, const char *text)
{
    if (!*text)
        return;
    begin_word(prose);
    for (const char *newline; (newline = strchr(text, '\n')); text = newline + 1) {
        g_string_append_len(prose->text, text, newline + 1 - text);
        if (newline[1] != '\n')
            g_string_append(prose->text, prose->indent->str);
    }
    g_string_append(prose->text, text);
}

size_t prose_indent(Prose *prose, const char *marker, const char *indent)
{
    size_t before = prose->indent->len;
    if (prose->is_one_line || before > MAX_INDENT)
        return before;
    prose_break(prose, 1);
    g_string_append(prose->indent, indent);
    g_string_append(prose->marker, marker);
    return before;
}

void prose_outdent(Prose *prose, size_t before)
{
    size_t dropped = prose->indent->len - before;
    g_string_truncate(prose->marker, prose->marker->len - MIN(prose->marker->len, dropped));
    g_string_truncate(prose->indent, before);
    prose_break(prose, 1);
}
