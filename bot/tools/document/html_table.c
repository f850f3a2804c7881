#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "bot/tools/document/html.h"

enum { MAX_SPANNED = 64 };

typedef struct {
    HtmlWriter *writer;
    Prose *prose;
    unsigned rows;
    unsigned covered[MAX_SPANNED]; /* for each column, the rows that a cell from above still fills */
} Table;

static bool is_cell(const GumboNode *node)
{
    return html_tag(node) == GUMBO_TAG_TD || html_tag(node) == GUMBO_TAG_TH;
}

static bool is_second_cell(const GumboNode *node)
{
    for (unsigned i = 0; is_cell(node) && i < node->index_within_parent; i++)
        if (is_cell(html_child(node->parent, i)))
            return true;
    return false;
}

static bool needs_lines(const GumboNode *node)
{
    return html_tag(node) == GUMBO_TAG_TABLE || html_tag(node) == GUMBO_TAG_PRE;
}

static bool is_heading(const GumboNode *node)
{
    return html_tag(node) >= GUMBO_TAG_H1 && html_tag(node) <= GUMBO_TAG_H3;
}

static bool is_column_heading(const GumboNode *node)
{
    return html_tag(node) == GUMBO_TAG_TH;
}

static unsigned span_of(const GumboNode *cell, const char *name, unsigned most)
{
    long span = strtol(html_attribute(cell, name) ?: "1", NULL, 10);
    return (unsigned)CLAMP(span, 1, most);
}

/* Cells that span leave empty ones, so that every value stays under its heading. */
static void skip_covered(Table *table, GString *line, unsigned *column)
{
    for (; *column < MAX_SPANNED && table->covered[*column] > 0; ++*column)
        g_string_append(line, " |");
}

static void add_cell(Table *table, const GumboNode *cell, GString *line, unsigned *column)
{
    g_auto(Prose) words = prose_begin(true);
    html_write_children(table->writer, cell, &words);
    text_replace(words.text, "|", "\\|");
    skip_covered(table, line, column);
    g_string_append_printf(line, "%s%s", words.text->len ? " " : "", words.text->str);
    for (unsigned i = span_of(cell, "colspan", MAX_SPANNED); i > 0; i--, ++*column) {
        g_string_append(line, " |");
        if (*column < MAX_SPANNED)
            table->covered[*column] = span_of(cell, "rowspan", G_MAXUINT16);
    }
}

static void add_line(Table *table, const char *line)
{
    prose_add_verbatim(table->prose, line);
    prose_break(table->prose, 1);
}

static void write_row(Table *table, const GumboNode *row)
{
    g_autoptr(GString) line = g_string_new("|");
    unsigned columns = 0;
    for (unsigned i = 0; html_child(row, i) && line->len < table->writer->room; i++)
        if (is_cell(html_child(row, i)) && html_is_shown(html_child(row, i)))
            add_cell(table, html_child(row, i), line, &columns);
    skip_covered(table, line, &columns);
    for (unsigned i = 0; i < MAX_SPANNED; i++)
        table->covered[i] -= table->covered[i] > 0;
    if (!html_take_room(table->writer, line->len) || strspn(line->str, "| ") == line->len)
        return;
    add_line(table, line->str);
    if (table->rows++ > 0)
        return;
    g_string_assign(line, "|");
    for (unsigned i = 0; i < columns; i++)
        g_string_append(line, "---|");
    add_line(table, line->str);
}

static void write_rows(Table *table, const GumboNode *parent)
{
    const GumboNode *child;
    for (unsigned i = 0; table->writer->room > 0 && (child = html_child(parent, i)); i++) {
        if (!html_is_shown(child))
            continue;
        if (html_tag(child) == GUMBO_TAG_TR) {
            write_row(table, child);
        } else if (html_tag(child) == GUMBO_TAG_CAPTION) {
            html_write_children(table->writer, child, table->prose);
            prose_break(table->prose, 1);
        } else {
            write_rows(table, child);
        }
    }
}

void html_write_table(HtmlWriter *writer, const GumboNode *table, Prose *prose)
{
    bool holds_data = !prose->is_one_line && g_strcmp0(html_attribute(table, "role"), "presentation") != 0 &&
                      !html_find(table, needs_lines) && html_find(table, is_second_cell) &&
                      (!html_find(table, is_heading) || html_find(table, is_column_heading));
    prose_break(prose, 2);
    if (holds_data)
        write_rows(&(Table){writer, prose, .rows = 0}, table);
    else
        html_write_children(writer, table, prose);
    prose_break(prose, 2);
}
