/* Excel's older .xls, with FreeXL. */
#include <freexl.h>

#include "bot/tools/document/package.h"

static char *cell_value(const void *book, unsigned row, unsigned short column)
{
    FreeXL_CellValue cell;
    if (freexl_get_cell_value(book, row, column, &cell) != FREEXL_OK || cell.type == FREEXL_CELL_NULL)
        return NULL;
    if (cell.type == FREEXL_CELL_INT || cell.type == FREEXL_CELL_DOUBLE)
        return grid_number(cell.type == FREEXL_CELL_INT ? cell.value.int_value : cell.value.double_value);
    return g_strdup(cell.value.text_value);
}

static bool read_sheet(const void *book, unsigned short index, Grid *grid)
{
    const char *name = NULL;
    unsigned rows = 0;
    unsigned short columns = 0;
    if (freexl_get_worksheet_name(book, index, &name) != FREEXL_OK ||
        freexl_select_active_worksheet(book, index) != FREEXL_OK ||
        freexl_worksheet_dimensions(book, &rows, &columns) != FREEXL_OK)
        return false;
    grid_begin_sheet(grid, name, NULL);
    for (unsigned row = 0; row < rows && !grid_is_full(grid); row++) {
        for (unsigned short column = 0; column < columns; column++) {
            g_autofree char *value = cell_value(book, row, column);
            grid_add_cell(grid, row + 1L, column + 1L, value, NULL);
        }
    }
    return true;
}

bool xls_read(const char *path, Grid *grid, GError **error)
{
    const void *book = NULL;
    unsigned sheets = 0, protection = 0;
    bool read = freexl_open(path, &book) == FREEXL_OK &&
                freexl_get_info(book, FREEXL_BIFF_SHEET_COUNT, &sheets) == FREEXL_OK && sheets > 0;
    freexl_get_info(book, FREEXL_BIFF_PASSWORD, &protection);
    for (unsigned short i = 0; read && i < sheets && !grid_is_full(grid); i++)
        read = read_sheet(book, i, grid);
    freexl_close(book);
    if (protection == FREEXL_BIFF_OBFUSCATED)
        return fail_encrypted(error);
    g_string_append(grid->extract->summary, " In this older format (.xls), cells with a formula, TRUE, FALSE or an "
                                            "error are left out too: Python's xlrd reads their values.");
    return read || fail(error, ERROR_INVALID,
                        "it is an .xls workbook that is damaged, or that read_file cannot follow" NEXT_STEP
                        "Try Python's xlrd, or ask for it as .xlsx.");
}
