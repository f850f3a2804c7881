/* Excel's .xlsx and .xlsm (ECMA-376). libgsf finds the parts, and libxml2 parses them. */
#include <math.h>
#include <string.h>

#include "base/regex.h"
#include "bot/tools/document/package.h"
#include "bot/tools/document/xml.h"

enum {
    DAY_S = 86400,
    DAYS_TO_1970 = 25569,
    DAYS_TO_1904 = 1462,
    FALSE_LEAP_DAY = 60,
    LAST_DAY = 2958465,
    LETTERS = 26
};

/* A date is a number whose format says so. */
typedef enum { SHOWN_AS_NUMBER, SHOWN_AS_DATE, SHOWN_AS_DURATION } Shown;

typedef struct {
    Grid *grid;
    GsfInput *part;
    GPtrArray *strings;
    GHashTable *formats;  /* Shown + 1, by the id of a format that the workbook defines */
    GByteArray *styles;   /* Shown */
    GHashTable *formulas; /* by index, what stands for each of the sheet's shared formulas */
    bool counts_from_1904;
    long row;
    GError *error;
} Workbook;

/* XML cannot hold every control character, so they are written as _x000D_. */
static gboolean unescape(const GMatchInfo *match, GString *text, void *data G_GNUC_UNUSED)
{
    g_autofree char *digits = g_match_info_fetch(match, 1);
    gunichar character = (gunichar)g_ascii_strtoull(digits, NULL, 16);
    if (character != '\r')
        g_string_append_unichar(text, character && g_unichar_validate(character) ? character : 0xFFFD);
    return FALSE;
}

/* Its runs, without the guide to their sound that Japanese text has. */
static char *rich_text(const xmlNode *element)
{
    g_autoptr(GString) text = g_string_new(NULL);
    for (const xmlNode *child = element->children; child; child = child->next) {
        const xmlNode *piece = xml_is(child, "r") ? xml_child(child, "t") : child;
        if (piece && xml_is(piece, "t"))
            xml_append_text(text, piece);
    }
    if (!strstr(text->str, "_x"))
        return g_strdup(text->str);
    return g_regex_replace_eval(REGEX("_x([[:xdigit:]]{4})_", G_REGEX_RAW), text->str, -1, 0, 0, unescape, NULL, NULL);
}

static bool on_string(void *data, xmlNode *element)
{
    Workbook *book = data;
    g_ptr_array_add(book->strings, rich_text(element));
    return true;
}

static bool on_format(void *data, xmlNode *element)
{
    const char *code = xml_attribute(element, "formatCode") ?: "";
    /* A letter for a part of a date, other than in quotes, in brackets or after an escape. */
    const GRegex *date = REGEX("\\A(?:\"[^\"]*\"|\\[[^]]*\\]|[\\\\_*].|[^\"[\\\\_*dmyhs])*+[dmyhs]", G_REGEX_CASELESS);
    Shown shown = g_regex_match(REGEX("\\[(h+|m+|s+)\\]", G_REGEX_CASELESS), code, 0, NULL) ? SHOWN_AS_DURATION
                  : g_regex_match(date, code, 0, NULL)                                      ? SHOWN_AS_DATE
                                                                                            : SHOWN_AS_NUMBER;
    g_hash_table_insert(((Workbook *)data)->formats, GINT_TO_POINTER(xml_number(element, "numFmtId", 0)),
                        GINT_TO_POINTER(shown + 1));
    return true;
}

static Shown shown_by(const Workbook *book, long format)
{
    int defined = GPOINTER_TO_INT(g_hash_table_lookup(book->formats, GINT_TO_POINTER(format)));
    if (defined)
        return defined - 1;
    bool is_date = (format >= 14 && format <= 22) || (format >= 27 && format <= 36) || format == 45 || format == 47 ||
                   (format >= 50 && format <= 58);
    return is_date ? SHOWN_AS_DATE : format == 46 ? SHOWN_AS_DURATION : SHOWN_AS_NUMBER;
}

static bool on_styles(void *data, xmlNode *element)
{
    Workbook *book = data;
    for (const xmlNode *style = element->children; style; style = style->next)
        if (xml_is(style, "xf"))
            g_byte_array_append(book->styles, &(guint8){shown_by(book, xml_number(style, "numFmtId", 0))}, 1);
    return true;
}

static char *show_number(const Workbook *book, double number, long style)
{
    Shown shown = style < book->styles->len ? book->styles->data[style] : SHOWN_AS_NUMBER;
    if (shown == SHOWN_AS_NUMBER || !(number >= 0 && number < LAST_DAY - DAYS_TO_1904))
        return grid_number(number);
    long long seconds = llround(number * DAY_S);
    if (shown == SHOWN_AS_DURATION || number < 1)
        return g_strdup_printf("%lld:%02lld:%02lld", seconds / 3600, seconds / 60 % 60, seconds % 60);
    /* Excel counts a 29 February 1900, which there was not. */
    long long days = (book->counts_from_1904 ? DAYS_TO_1904 : number < FALSE_LEAP_DAY) - DAYS_TO_1970;
    g_autoptr(GDateTime) time = g_date_time_new_from_unix_utc(seconds + days * DAY_S);
    return g_date_time_format(time, seconds % DAY_S == 0 ? "%F" : "%F %T");
}

static char *cell_value(Workbook *book, const xmlNode *cell)
{
    const char *type = xml_attribute(cell, "t") ?: "n";
    const xmlNode *stored = xml_child(cell, "v");
    if (xml_child(cell, "is"))
        return rich_text(xml_child(cell, "is"));
    g_autoptr(GString) value = g_string_new(NULL);
    if (stored)
        xml_append_text(value, stored);
    if (!stored || (value->len == 0 && !g_str_equal(type, "str")))
        return NULL;
    char *end = NULL;
    double number = g_ascii_strtod(value->str, &end);
    if (g_str_equal(type, "s"))
        return g_strdup(number >= 0 && number < book->strings->len ? book->strings->pdata[(guint)number]
                                                                   : "(lost text)");
    if (g_str_equal(type, "b") && !*end)
        return g_strdup(number != 0 ? "TRUE" : "FALSE");
    return g_str_equal(type, "n") && !*end ? show_number(book, number, xml_number(cell, "s", 0)) : g_strdup(value->str);
}

/* A formula that was filled into many cells is stored in only the first. */
static char *cell_formula(Workbook *book, const xmlNode *cell)
{
    const xmlNode *stored = xml_child(cell, "f");
    if (!stored)
        return NULL;
    g_autoptr(GString) formula = g_string_new(NULL);
    xml_append_text(formula, stored);
    long shared = xml_number(stored, "si", -1);
    if (formula->len == 0)
        return g_strdup(g_hash_table_lookup(book->formulas, GINT_TO_POINTER(shared)) ?: "(filled)");
    if (shared >= 0)
        g_hash_table_insert(book->formulas, GINT_TO_POINTER(shared),
                            g_strdup_printf("(filled from %s)", xml_attribute(cell, "r") ?: "another cell"));
    return g_strdup(formula->str);
}

/* A cell need not say where it is. */
static long column_of(const xmlNode *cell, long previous)
{
    long column = 0;
    for (const char *c = xml_attribute(cell, "r") ?: ""; g_ascii_isalpha(*c) && column <= GRID_MAX_COLUMNS; c++)
        column = column * LETTERS + g_ascii_toupper(*c) - 'A' + 1;
    return column ?: previous + 1;
}

static bool on_row(void *data, xmlNode *row)
{
    Workbook *book = data;
    if (grid_is_full(book->grid))
        return false;
    book->row = xml_number(row, "r", book->row + 1);
    long column = 0;
    for (const xmlNode *cell = row->children; cell; cell = cell->next) {
        if (!xml_is(cell, "c"))
            continue;
        column = column_of(cell, column);
        g_autofree char *value = cell_value(book, cell);
        g_autofree char *formula = cell_formula(book, cell);
        grid_add_cell(book->grid, book->row, column, value, formula);
    }
    return true;
}

static bool on_sheet(void *data, xmlNode *element)
{
    Workbook *book = data;
    const char *name = xml_attribute(element, "name") ?: "";
    const char *id = xml_attribute(element, "id") ?: "";
    bool is_visible = g_str_equal(xml_attribute(element, "state") ?: "visible", "visible");
    if (grid_is_full(book->grid))
        return false;
    grid_begin_sheet(book->grid, name, is_visible ? NULL : "(hidden)");
    book->row = 0;
    g_hash_table_remove_all(book->formulas);
    /* A sheet that holds a macro's module has no part. */
    g_autoptr(GsfInput) part = *id ? gsf_open_pkg_open_rel_by_id(book->part, id, NULL) : NULL;
    g_autofree char *what = g_strdup_printf("its sheet \"%s\"", name);
    return !*id || xml_walk(part, (XmlVisitor[]){{"row", .visit = on_row}, {0}}, book) ||
           fail_damaged(&book->error, what);
}

static bool on_properties(void *data, xmlNode *element)
{
    const char *value = xml_attribute(element, "date1904") ?: "";
    ((Workbook *)data)->counts_from_1904 |= g_str_equal(value, "1") || g_str_equal(value, "true");
    return true;
}

static bool read_parts(Workbook *book, GError **error)
{
    static const XmlVisitor of_strings[] = {{"si", .visit = on_string}, {0}};
    static const XmlVisitor of_styles[] = {{"numFmt", .visit = on_format}, {"cellXfs", .visit = on_styles}, {0}};
    static const XmlVisitor of_book[] = {{"workbookPr", .visit = on_properties}, {"sheet", .visit = on_sheet}, {0}};
    g_autoptr(GsfInput) strings = package_open_related(book->part, "/sharedStrings");
    g_autoptr(GsfInput) styles = package_open_related(book->part, "/styles");
    if (strings && !xml_walk(strings, of_strings, book))
        return fail_damaged(error, "its text");
    if (styles && !xml_walk(styles, of_styles, book))
        return fail_damaged(error, "its list of formats");
    if (!xml_walk(book->part, of_book, book))
        return fail_damaged(error, "its list of sheets");
    return !book->error || fail_take(error, &book->error);
}

bool xlsx_read(GsfInput *part, Grid *grid, GError **error)
{
    g_autoptr(GPtrArray) strings = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GHashTable) formats = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) formulas = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_autoptr(GByteArray) styles = g_byte_array_new();
    return read_parts(&(Workbook){grid, part, strings, formats, styles, .formulas = formulas}, error);
}
