#include "packaging/manual/format.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

char *sentence(const char *words, const char *row)
{
    if (text_is_empty(words)) {
        fprintf(stderr, "thimble-manual: %s has no description. Add one to its row.\n", row);
        exit(EXIT_FAILURE);
    }
    return g_strdup_printf("%c%s%s", g_ascii_toupper(*words), words + 1, g_str_has_suffix(words, ".") ? "" : ".");
}

static void append_escaped(GString *out, const char *text, const char *special_in_code)
{
    bool in_code = false;
    for (const char *c = text; *c; c++) {
        in_code ^= *c == '`';
        if (strchr(in_code ? special_in_code : "|\\*<[~", *c))
            g_string_append_c(out, '\\');
        g_string_append_c(out, *c == '\n' ? ' ' : *c);
    }
}

void markdown_paragraph(GString *out, const char *text)
{
    append_escaped(out, text, "");
    g_string_append(out, "\n\n");
}

void markdown_header(GString *out, const char *titles)
{
    g_string_append_printf(out, "| %s |\n|---|", titles);
    for (const char *bar = strchr(titles, '|'); bar; bar = strchr(bar + 1, '|'))
        g_string_append(out, "---|");
    g_string_append_c(out, '\n');
}

void markdown_row(GString *out, const char *name, ...)
{
    g_autofree char *code = g_strconcat("`", name, "`", NULL);
    va_list cells;
    va_start(cells, name);
    for (const char *cell = code; cell; cell = va_arg(cells, const char *)) {
        g_string_append(out, "| ");
        append_escaped(out, cell, "|");
        g_string_append_c(out, ' ');
    }
    va_end(cells);
    g_string_append(out, "|\n");
}

static void append_roff(GString *out, const char *before, const char *text, const char *after)
{
    g_autoptr(GString) escaped = g_string_new(text);
    text_replace(escaped, "\\", "\\e");
    text_replace(escaped, "-", "\\-");
    text_replace(escaped, "~", "\\(ti");
    text_replace(escaped, "`", "\"");
    g_string_append_printf(out, "%s%s%s", before, escaped->str, after);
}

void roff_entry(GString *out, const char *name, const char *operands, const char *words)
{
    append_roff(out, ".TP\n\\fB", name, "\\fR");
    if (!text_is_empty(operands))
        append_roff(out, " \\fI", operands, "\\fR");
    g_autofree char *meaning = sentence(words, name);
    append_roff(out, "\n\\&", meaning, "\n");
}
