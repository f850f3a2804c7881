#include "bot/tools/document/grid.h"

/* A wide row goes on in the next line, since read_file cuts a long one. */
enum { MAX_LINE_BYTES = 1500, LETTERS = 26 };

static void end_line(Grid *grid)
{
    if (grid->line->len > 0)
        extract_add_line(grid->extract, grid->line->str);
    g_string_truncate(grid->line, 0);
}

void grid_begin_sheet(Grid *grid, const char *name, const char *remark)
{
    end_line(grid);
    g_free(grid->sheet);
    grid->sheet = g_strdup(name ?: "");
    grid->row = 0;
    g_autofree char *title = g_strdup_printf("\"%s\"%s%s", grid->sheet, remark ? " " : "", remark ?: "");
    g_autofree char *heading = g_strdup_printf("[sheet %s]", title);
    short_list_add(&grid->sheets, "%s at line %zu", title, grid->extract->lines + 1);
    extract_add_line(grid->extract, heading);
}

static GString *cell_name(long row, long column)
{
    GString *name = g_string_new(NULL);
    for (; column > 0; column = (column - 1) / LETTERS)
        g_string_prepend_c(name, (char)('A' + (column - 1) % LETTERS));
    g_string_append_printf(name, "%ld", row);
    return name;
}

void grid_add_cell(Grid *grid, long row, long column, const char *value, const char *formula)
{
    if (!formula && (!value || !*value))
        return;
    g_autoptr(GString) cell = cell_name(row, column);
    if (formula && !value)
        short_list_add(&grid->without_value, "%s!%s", grid->sheet, cell->str);
    grid->formulas += formula != NULL;
    grid->zero_formulas += formula && g_strcmp0(value, "0") == 0;
    g_string_append(cell, ": ");
    if (formula)
        g_string_append_printf(cell, "=%s → %s", formula, !value ? "(no stored value)" : *value ? value : "(empty)");
    else /* Text that looks like a formula is marked as a spreadsheet marks it. */
        g_string_append(g_string_append(cell, *value == '=' ? "'" : ""), value);
    if (row != grid->row || grid->line->len + cell->len > MAX_LINE_BYTES)
        end_line(grid);
    grid->row = row;
    g_string_append(g_string_append(grid->line, grid->line->len > 0 ? " | " : ""), cell->str);
}

bool grid_is_full(Grid *grid)
{
    grid->is_cut = grid->is_cut || extract_is_full(grid->extract);
    return grid->is_cut;
}

void grid_finish(Grid *grid)
{
    Extract *extract = grid->extract;
    end_line(grid);
    bool lacks_values = grid->without_value.count > 0;
    bool only_zeros = grid->formulas > 0 && grid->zero_formulas == grid->formulas;
    short_list_finish(&grid->sheets, "Sheets", extract);
    short_list_finish(&grid->without_value, "Formulas with no stored value, which previews show as empty", extract);
    if (only_zeros)
        g_string_append(extract->summary, " Every formula's stored value is 0, which may stand for none.");
    if (lacks_values || only_zeros)
        g_string_append(extract->summary, " If you wrote this file, work the values out and write them too: "
                                          "XlsxWriter's write_formula takes `value`.");
    g_autofree char *place = g_strdup_printf("row %ld of \"%.100s\"", grid->row, grid->sheet ?: "");
    if (grid->is_cut)
        extract_note_cut(extract, place);
    g_free(grid->sheet);
    g_string_free(grid->line, TRUE);
}

char *grid_number(double number)
{
    return g_strdup_printf("%.15g", number);
}
