/* A workbook's cells as text, a row to a line: `A2: Mug | B2: 12 | C2: =B2*2 → 24`. */
#pragma once
#include "bot/tools/document/extract.h"

enum { GRID_MAX_ROWS = 1 << 20, GRID_MAX_COLUMNS = 1 << 14 };

typedef struct {
    Extract *extract;
    char *sheet;
    GString *line;
    long row;
    bool is_cut;
    ShortList sheets, without_value;
    size_t formulas, zero_formulas;
} Grid;

/* `remark` is optional. */
void grid_begin_sheet(Grid *grid, const char *name, const char *remark);

/* Both count from 1. `value` is NULL if none is stored. `formula` is optional, and has no "=". */
void grid_add_cell(Grid *grid, long row, long column, const char *value, const char *formula);

/* Whether the reader must stop. */
bool grid_is_full(Grid *grid);

/* Appends to the summary, and frees what the grid holds. */
void grid_finish(Grid *grid);

/* As a spreadsheet shows it, with 15 digits. */
char *grid_number(double number);
