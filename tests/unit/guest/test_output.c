#include <fcntl.h>
#include <string.h>

#include "base/fd.h"
#include "base/mask.h"
#include "workspace/guest/output.h"

static json_t *variables(void)
{
    return json_pack("{s:s, s:s, s:s, s:s}", "KEY", "QQQQQZ", "LONGER", "QQQQQZ-ZZ", "SHORT", "test", MASK_VARIABLE,
                     "KEY LONGER SHORT");
}

static char *gathered(const char *text, size_t piece, size_t limit, const char *folder)
{
    json_auto_t *env = variables();
    g_autoptr(Output) output = output_new(limit, env, folder);
    for (size_t at = 0; at < strlen(text); at += piece)
        output_add(output, text + at, MIN(piece, strlen(text) - at));
    output_finish(output);
    bool cut;
    return output_text(output, &cut);
}

static void test_masks_values_split_anywhere(void)
{
    for (size_t piece = 1; piece < 40; piece++) {
        g_autofree char *text = gathered("test QQQQQQZ QQQQQZ-ZZ QQQQQZ-Z QQ", piece, 1000, NULL);
        g_assert_cmpstr(text, ==, "test Q[masked:KEY] [masked:LONGER] [masked:KEY]-Z QQ");
    }
}

static void test_masks_each_long_line_of_a_value(void)
{
    json_auto_t *env = json_pack("{s:s, s:s}", "PEM", "{\n  0123456789abcdef\n}", MASK_VARIABLE, "PEM");
    g_autofree char *text = mask_text(env, "1:{\n2:  0123456789abcdef\n");
    g_assert_cmpstr(text, ==, "1:{\n2:  [masked:PEM]\n");
}

static void test_cut_splits_no_value_or_character(void)
{
    g_autoptr(GString) printed = g_string_new(NULL);
    for (int i = 0; i < 50; i++)
        g_string_append(printed, "注文QQQQQZ.✅");
    for (size_t limit = 64; limit < 128; limit++) {
        g_autofree char *text = gathered(printed->str, 7, limit, NULL);
        g_assert_nonnull(strstr(text, "left out"));
        g_assert_null(strpbrk(text, "QZ"));
        g_assert_null(strstr(text, "\uFFFD"));
    }
}

static void test_redrawn_lines(void)
{
    static const struct {
        const char *printed, *shown;
    } rows[] = {
        {"\r1%\r50%\nwarning\n\r51%\r100%\ndone", "50%\nwarning\n100%\ndone"},
        {"1%\r100%\r\n", "100%\r\n"},
        {"one\r\ntwo\r\r\n", "one\r\ntwo\r\n"},
        {"GO 1%\033[2K\033[1G2%\033[GGO 3%\n", "GO 3%\n"},
        {"1%\r\033[K2%\r\033[K\n", "\033[K2%\n"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++)
        for (size_t piece = 1; piece < 12; piece++) {
            g_autofree char *text = gathered(rows[i].printed, piece, 1000, NULL);
            g_assert_cmpstr(text, ==, rows[i].shown);
        }
}

static void test_saves_only_long_output(void)
{
    g_autofree char *folder = g_dir_make_tmp(NULL, NULL);
    g_autofree char *printed = g_strnfill(65, 'x');
    g_autofree char *whole = gathered(printed + 1, 10, 64, folder);
    g_autofree char *cut = gathered(printed, 10, 64, folder);
    g_assert_cmpstr(whole, ==, printed + 1);

    g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
    g_autofree char *path = g_build_filename(folder, g_dir_read_name(listing), NULL);
    g_assert_null(g_dir_read_name(listing));
    g_assert_nonnull(strstr(cut, path));
    g_autoptr(GBytes) saved = file_read(path, 1000, NULL);
    g_assert_cmpstr(g_bytes_get_data(saved, NULL), ==, printed);
    g_assert_true(file_remove_tree(AT_FDCWD, folder, NULL));
}

static void test_says_when_it_cannot_save(void)
{
    g_autofree char *printed = g_strnfill(100, 'x');
    g_autofree char *text = gathered(printed, 10, 64, "/dev/null/folder");
    g_assert_nonnull(strstr(text, "36 bytes left out and not saved"));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/output/masks-values-split-anywhere", test_masks_values_split_anywhere);
    g_test_add_func("/output/masks-each-long-line-of-a-value", test_masks_each_long_line_of_a_value);
    g_test_add_func("/output/cut-splits-no-value-or-character", test_cut_splits_no_value_or_character);
    g_test_add_func("/output/saves-only-long-output", test_saves_only_long_output);
    g_test_add_func("/output/says-when-it-cannot-save", test_says_when_it_cannot_save);
    g_test_add_func("/output/a-redrawn-line-is-kept-in-its-last-state", test_redrawn_lines);
    return g_test_run();
}
