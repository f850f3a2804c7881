#include <string.h>

#include "tests/unit/tools/workbook.h"

typedef struct {
    const char *name, *rows, *text, *summary;
} Sheet;

#define CELL(attributes, inside) "<row><c " attributes ">" inside "</c></row>"
#define OPEN_CELL(attributes, inside) "<table-row><table-cell " attributes ">" inside "</table-cell></table-row>"

static const Sheet excel[] = {
    {"/xlsx/shared-text-without-its-reading", CELL("t='s'", "<v>0</v>"), .text = "A1: 東京\n"},
    {"/xlsx/inline-text", CELL("t='inlineStr'", "<is><t>=a_x000D_\nb</t></is>"), .text = "A1: '=a\nb\n"},
    {"/xlsx/fifteen-digits", CELL("", "<v>19.989999999999998</v>"), .text = "A1: 19.99\n"},
    {"/xlsx/truth", CELL("t='b'", "<v>0</v>"), .text = "A1: FALSE\n"},
    {"/xlsx/date", CELL("s='1'", "<v>46082</v>"), .text = "A1: 2026-03-01\n"},
    {"/xlsx/date-and-time", CELL("s='2'", "<v>46082.75</v>"), .text = "A1: 2026-03-01 18:00:00\n"},
    {"/xlsx/letters-in-quotes-are-no-date", CELL("s='3'", "<v>46082</v>"), .text = "A1: 46082\n"},
    {"/xlsx/duration", CELL("s='4'", "<v>1.5</v>"), .text = "A1: 36:00:00\n"},
    {"/xlsx/no-such-day", CELL("s='1'", "<v>1e300</v>"), .text = "A1: 1e+300\n"},
    {"/xlsx/places", "<row r='9'><c r='Z9'><v>1</v></c><c/><c><v>2</v></c></row>", .text = "Z9: 1 | AB9: 2\n"},
    {"/xlsx/no-value", CELL("", "<f>1+1</f><v/>"), .text = "A1: =1+1 → (no stored value)\n", "S!A1"},
    {"/xlsx/zero-for-none", CELL("", "<f>1+1</f><v>0</v>"), .text = "A1: =1+1 → 0\n", "may stand for none"},
    {"/xlsx/empty-value", CELL("t='str'", "<f>B1</f><v/>"), .text = "A1: =B1 → (empty)\n"},
    {"/xlsx/filled", CELL("r='A1'", "<f si='0'>B1</f><v>1</v>") CELL("", "<f si='0'/><v>2</v>"),
     .text = "A1: =B1 → 1\nA2: =(filled from A1) → 2\n"},
};

static const Sheet open_document[] = {
    {"/ods/number-in-any-language", OPEN_CELL("value='1.5'", "<p>1,50</p>"), .text = "A1: 1.5\n"},
    {"/ods/text-without-its-comment", OPEN_CELL("", "<annotation><p>x</p></annotation><p>a<s c='2'/>b</p>"),
     .text = "A1: a  b\n"},
    {"/ods/repeats",
     "<table-row number-rows-repeated='1000000'/>" OPEN_CELL("number-columns-repeated='2' value='7'", ""),
     .text = "A1000001: 7 | B1000001: 7\n"},
    {"/ods/no-value", OPEN_CELL("formula='of:=1+1'", ""), .text = "A1: =1+1 → (no stored value)\n", "S!A1"},
};

static void test_sheet(const void *data)
{
    const Sheet *row = data;
    g_autoptr(GBytes) book = (g_str_has_prefix(row->name, "/ods") ? make_ods : make_xlsx)(row->rows);
    g_auto(Extract) extract = extract_begin();
    g_assert_true(extract_workbook(book, NULL, &extract, NULL));
    g_autofree char *expected = g_strconcat("[sheet \"S\"]\n", row->text, NULL);
    g_assert_cmpstr(extract.text->str, ==, expected);
    g_assert_true(row->summary ? strstr(extract.summary->str, row->summary) != NULL
                               : !strstr(extract.summary->str, "value"));
}

static void test_any_damage_is_read_or_refused(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(19);
    for (int round = 0; round < 200; round++) {
        g_autofree char *rows = g_strdup(excel[round % G_N_ELEMENTS(excel)].rows);
        rows[g_rand_int_range(random, 0, (int)strlen(rows))] = "<>'9-Z."[g_rand_int_range(random, 0, 7)];
        g_autoptr(GBytes) book = make_xlsx(rows);
        assert_read_or_refused(book);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(excel); i++)
        g_test_add_data_func(excel[i].name, &excel[i], test_sheet);
    for (size_t i = 0; i < G_N_ELEMENTS(open_document); i++)
        g_test_add_data_func(open_document[i].name, &open_document[i], test_sheet);
    g_test_add_func("/xlsx/any-damage-is-read-or-refused", test_any_damage_is_read_or_refused);
    return g_test_run();
}
