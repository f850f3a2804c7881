#include <string.h>

#include "base/error.h"
#include "base/json.h"
#include "base/mask.h"
#include "bot/tools/line_range.h"

typedef struct {
    const char *name, *text;
    int64_t first, last;
    size_t limit;
    const char *shown; /* NULL if it is refused */
} Case;

static const Case cases[] = {
    {"/lines/range", "a\r\nb\r\nc\r\nd", 2, 3, 100, "2\tb\n3\tc\n[4 lines in all; start_line 4 reads on]\n"},
    {"/lines/limit", "a\nb\n", 1, 0, 1, "1\ta\n[2 lines in all; start_line 2 reads on]\n"},
    {"/lines/no-last-newline", "a\n\nc\r", 2, 9, 100, "2\t\n3\tc\n"},
    {"/lines/empty", "", 1, 0, 100, "(the file is empty)\n"},
    {"/lines/wide-characters", "é€😀\n😀", 1, 0, 100, "1\té€😀\n2\t😀\n"},
    {"/lines/broken-characters", "\xe9\n\xf0\x9f", 1, 0, 100, "1\t\uFFFD\n2\t\uFFFD\uFFFD\n"},
    {"/lines/masked", "a hunter22 hunter2", 1, 0, 100, "1\ta [masked:WORD] hunter2\n"},
    {"/lines/past-the-end", "a\n", 2, 0, 100, NULL},
    {"/lines/backwards", "a\nb\n", 2, 1, 100, NULL},
    {"/lines/from-zero", "a\n", 0, 0, 100, NULL},
};

static char *show_in_pieces(const Case *row, size_t piece, GError **error)
{
    json_auto_t *env = json_pack("{s:s, s:s}", MASK_VARIABLE, "WORD", "WORD", "hunter22");
    g_autoptr(LineRange) range = line_range_new(row->first, row->last, row->limit, env, error);
    for (size_t at = 0, size = strlen(row->text); range && at < size; at += piece)
        line_range_feed(range, row->text + at, MIN(piece, size - at));
    g_autoptr(GString) out = g_string_new(NULL);
    return range && line_range_finish(range, out, error) ? g_strdup(out->str) : NULL;
}

static void test_any_piece_size(const void *data)
{
    const Case *row = data;
    for (size_t piece = 1; piece <= strlen(row->text) + 1; piece++) {
        g_autoptr(GError) error = NULL;
        g_autofree char *shown = show_in_pieces(row, piece, &error);
        g_assert_cmpstr(shown, ==, row->shown);
        g_assert_true(row->shown ? !error : error_is(error, ERROR_INVALID));
    }
}

static void test_long_line(void)
{
    g_autofree char *line = g_strnfill(100000, 'x');
    g_autofree char *text = g_strconcat(line, "\r\nend", NULL);
    g_autofree char *shown = show_in_pieces(&(Case){.text = text, .first = 1, .limit = 25000}, 100001, NULL);
    g_autofree char *expected =
        g_strdup_printf("1\t%.1997s… [the line has 100000 bytes; start_line 1 reads on]\n2\tend\n", line);
    g_assert_cmpstr(shown, ==, expected);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        g_test_add_data_func(cases[i].name, &cases[i], test_any_piece_size);
    g_test_add_func("/lines/long-line", test_long_line);
    return g_test_run();
}
