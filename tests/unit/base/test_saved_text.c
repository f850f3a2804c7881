#include "base/saved_text.h"

#include <string.h>

#include "base/error.h"
#include "base/text.h"

#define BYTES(literal) literal, sizeof(literal) - 1

typedef struct {
    const char *name, *data;
    size_t size;
    const char *text, *cause; /* one of them */
} Saved;

static const Saved saved[] = {
    {"/saved/empty", BYTES(""), .text = ""},
    {"/saved/mark-alone", BYTES("\xFF\xFE"), .text = ""},
    {"/saved/windows", BYTES("\uFEFFé\r\n\r\nb"), .text = "é\n\nb"},
    {"/saved/old-mac", BYTES("a\rb\r"), .text = "a\nb\n"},
    {"/saved/cr-as-text", BYTES("a\r\ntr -d '\r'\n"), .text = "a\ntr -d '\r'\n"},
    {"/saved/utf-16", BYTES("\xFF\xFE\xE9\0\r\0\n\0\x3D\xD8\0\xDE"), .text = "é\n😀"},
    {"/saved/utf-16-big-endian", BYTES("\xFE\xFF\0\xE9\0\r\0\n\xD8\x3D\xDE\0"), .text = "é\n😀"},
    {"/saved/utf-16-cut-in-a-unit", BYTES("\xFE\xFF\0a\0"), .cause = "damaged"},
    {"/saved/utf-16-cut-in-a-pair", BYTES("\xFF\xFEx\0\x3D\xD8"), .cause = "damaged"},
    {"/saved/utf-16-with-a-zero", BYTES("\xFF\xFEx\0\0\0y\0"), .cause = "damaged"},
    {"/saved/utf-16-with-no-mark", BYTES("x\0y\0"), .cause = "no byte order mark"},
    {"/saved/utf-32", BYTES("\xFF\xFE\0\0x\0\0\0"), .cause = "UTF-32"},
    {"/saved/windows-1252", BYTES("é\r\n\x93x\x94\r\n"), .cause = "line 2 is not UTF-8"},
    {"/saved/cut-in-a-character", BYTES("\xE9\né\n\xC3"), .cause = "lines 1 and 3 are not UTF-8"},
    {"/saved/many-lines", BYTES("\xE9\n\xE9\n\xE9\n\xE9\n\xE9\n\xE9\n\xE9"), .cause = "1, 2, 3, 4, 5 and 2 more"},
};

static void test_saved(const void *data)
{
    const Saved *row = data;
    g_autoptr(GBytes) content = g_bytes_new(row->data, row->size);
    g_autoptr(GError) error = NULL;
    g_autofree char *text = text_from_saved_file(content, &error);
    g_assert_cmpstr(text, ==, row->text);
    g_assert_true(row->cause ? error_is(error, ERROR_INVALID) && strstr(error->message, row->cause) : !error);
}

static void test_pieces_agree_with_lines(void)
{
    static const char *const parts[] = {"a", "\n", "é", "€", "😀", "\xE9", "\x80", "\xF0\x9F", "é\n"};
    g_autoptr(GRand) random = g_rand_new_with_seed(19);
    for (int round = 0; round < 3000; round++) {
        g_autoptr(GString) text = g_string_new(NULL);
        for (int count = g_rand_int_range(random, 0, 12); count > 0; count--)
            g_string_append(text, parts[g_rand_int_range(random, 0, G_N_ELEMENTS(parts))]);
        Utf8Check check = {0};
        for (size_t at = 0, size; at < text->len; at += size) {
            size = (size_t)g_rand_int_range(random, 1, 7);
            utf8_check_feed(&check, text->str + at, MIN(size, text->len - at));
        }
        g_autofree char *flaw = utf8_check_finish(&check);
        g_auto(GStrv) lines = g_strsplit(text->str, "\n", -1);
        size_t bad = 0;
        for (size_t i = 0; lines[i]; i++)
            if (!g_utf8_validate(lines[i], -1, NULL) && bad++ < UTF8_LINES_NAMED)
                g_assert_cmpuint(check.bad_lines[bad - 1], ==, i + 1);
        g_assert_cmpuint(check.bad_count, ==, bad);
        g_assert_true(!flaw == !bad);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(saved); i++)
        g_test_add_data_func(saved[i].name, &saved[i], test_saved);
    g_test_add_func("/saved/pieces-agree-with-lines", test_pieces_agree_with_lines);
    return g_test_run();
}
