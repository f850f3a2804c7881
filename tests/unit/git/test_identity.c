#include <string.h>

#include "git/repo/job/identity.h"

#define TREE "tree 0123456789abcdef0123456789abcdef01234567\n"
#define MESSAGE "\nauthor of this message\n"

static void test_rows(void)
{
    static const char *const rows[][2] = {
        {"Ann <a@example.test> 5 +0100", NULL},
        {"Ann <a@example.test> -5 +0100", NULL},
        {"Ann Lee 5 +0100", "Ann Lee <unknown> 5 +0100"},
        {"Ann <> 5 -0100", "Ann <unknown> 5 -0100"},
        {"Ann <a@example.test 5 +0100", "Ann <unknown> 5 +0100"},
        {"Ann <<a>> 5 +0100", "Ann <unknown> 5 +0100"},
        {"<a@example.test> 5 +0100", "unknown <unknown> 5 +0100"},
        {"5 +0100", "unknown <unknown> 5 +0100"},
        {"Ann <a@example.test> yesterday", "Ann <unknown> 0 +0000"},
        {"Ann <a@example.test>", "Ann <unknown> 0 +0000"},
        {"", "unknown <unknown> 0 +0000"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        g_test_message("%s", rows[i][0]);
        g_autofree char *given = g_strdup_printf(TREE "author %s\ncommitter %s\n" MESSAGE, rows[i][0], rows[i][0]);
        g_autofree char *wanted =
            rows[i][1] ? g_strdup_printf(TREE "author %s\ncommitter %s\n" MESSAGE, rows[i][1], rows[i][1]) : NULL;
        g_autoptr(GString) mended = identity_mend(given, strlen(given));
        g_assert_cmpstr(mended ? mended->str : NULL, ==, wanted);
    }
}

/* Whatever the line was, libgit2 reads the result, and could make a signature of it, as blame does. */
static void test_any_line_becomes_readable(void)
{
    static const char *const pieces[] = {"Ann", " ", "<", ">", "a@b", ".", "5", "-", " +0100", "99999999999999999999"};
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int round = 0; round < 20000; round++) {
        g_autoptr(GString) line = g_string_new("tagger ");
        for (int left = g_rand_int_range(random, 0, 10); left > 0; left--)
            g_string_append(line, pieces[g_rand_int_range(random, 0, G_N_ELEMENTS(pieces))]);
        g_string_append_c(line, '\n');
        g_autoptr(GString) mended = identity_mend(line->str, line->len);
        git_signature *read = NULL, *made = NULL;
        g_assert_cmpint(git_signature_from_buffer(&read, g_strchomp((mended ?: line)->str + strlen("tagger "))), ==, 0);
        g_assert_cmpint(git_signature_new(&made, read->name, read->email, 0, 0), ==, 0);
        git_signature_free(read);
        git_signature_free(made);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    git_libgit2_init();
    g_test_add_func("/identity/rows", test_rows);
    g_test_add_func("/identity/any-line-becomes-readable", test_any_line_becomes_readable);
    return g_test_run();
}
