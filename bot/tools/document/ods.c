/* OpenDocument's .ods, as LibreOffice saves it. */
#include <string.h>

#include "bot/tools/document/package.h"
#include "bot/tools/document/xml.h"

enum { MAX_SPACES = 1000 };

typedef struct {
    Grid *grid;
    long rows_done;
} Sheet;

static void append_paragraph(GString *text, const xmlNode *parent)
{
    for (const xmlNode *node = parent->children; node; node = node->next) {
        if (xml_is(node, "s"))
            g_string_append_printf(text, "%*s", (int)MIN(xml_number(node, "c", 1), MAX_SPACES), "");
        else if (xml_is(node, "tab") || xml_is(node, "line-break"))
            g_string_append_c(text, xml_is(node, "tab") ? '\t' : '\n');
        else if (node->type == XML_ELEMENT_NODE)
            append_paragraph(text, node);
        else
            xml_append_text(text, node);
    }
}

/* A number or a date is taken as it is stored, since its text follows the writer's language. */
static char *cell_value(const xmlNode *cell)
{
    const char *stored = xml_attribute(cell, "value") ?: xml_attribute(cell, "date-value");
    if (stored)
        return g_strdup(stored);
    GString *text = NULL;
    for (const xmlNode *child = cell->children; child; child = child->next) {
        if (!xml_is(child, "p"))
            continue;
        text = text ? g_string_append_c(text, '\n') : g_string_new(NULL);
        append_paragraph(text, child);
    }
    if (text)
        return g_string_free(text, FALSE);
    return g_strdup(xml_attribute(cell, "string-value") ?: xml_attribute(cell, "boolean-value") ?: xml_attribute(cell, "time-value"));
}

/* Whether any cell held something. */
static bool add_cells(Grid *grid, const xmlNode *row, long number)
{
    bool any = false;
    long done = 0;
    for (const xmlNode *cell = row->children; cell; cell = cell->next) {
        if (!xml_is(cell, "table-cell") && !xml_is(cell, "covered-table-cell"))
            continue;
        g_autofree char *value = cell_value(cell);
        const char *formula = strchr(xml_attribute(cell, "formula") ?: "", '=');
        long last = MIN(done + xml_number(cell, "number-columns-repeated", 1), GRID_MAX_COLUMNS);
        for (long column = done + 1; (value || formula) && column <= last; column++)
            grid_add_cell(grid, number, column, value, formula ? formula + 1 : NULL);
        any |= value || formula;
        done = last;
    }
    return any;
}

static bool on_row(void *data, xmlNode *row)
{
    Sheet *sheet = data;
    long last = MIN(sheet->rows_done + xml_number(row, "number-rows-repeated", 1), GRID_MAX_ROWS);
    for (long number = sheet->rows_done + 1; number <= last; number++)
        if (grid_is_full(sheet->grid) || !add_cells(sheet->grid, row, number))
            break;
    sheet->rows_done = last;
    return !sheet->grid->is_cut;
}

static bool on_sheet(void *data, xmlNode *table)
{
    Sheet *sheet = data;
    sheet->rows_done = 0;
    grid_begin_sheet(sheet->grid, xml_attribute(table, "name"), NULL);
    return true;
}

bool ods_read(GsfInput *part, Grid *grid, GError **error)
{
    static const XmlVisitor visitors[] = {
        {"table", on_sheet, .only_attributes = true}, {"table-row", .visit = on_row}, {0}};
    return xml_walk(part, visitors, &(Sheet){.grid = grid}) || fail_damaged(error, "its content");
}
