#include <glib.h>
#include <string.h>

#include "bot/tools/line_diff.h"

static void test_hunks(void)
{
    static const char *const rows[][3] = {
        {"a\n", "a\n", ""},
        {"", "a\n", "@@ -0,0 +1,1 @@\n+a\n"},
        {"a\n", "", "@@ -1,1 +0,0 @@\n-a\n"},
        {"one\ntwo\nthree\n", "one\nthree\n", "@@ -1,3 +1,2 @@\n one\n-two\n three\n"},
        {"a", "a\n", "@@ -1,1 +1,1 @@\n-a\n\\ No newline at end of file\n+a\n"},
        {"a\n1\n2\n3\n4\n5\n6\n7\nb\n", "A\n1\n2\n3\n4\n5\n6\n7\n",
         "@@ -1,4 +1,4 @@\n-a\n+A\n 1\n 2\n 3\n@@ -6,4 +6,3 @@\n 5\n 6\n 7\n-b\n"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        g_autofree char *diff = line_diff(rows[i][0], rows[i][1]);
        g_assert_cmpstr(diff, ==, rows[i][2]);
    }
}

static char *random_lines(GRand *random, int most)
{
    GString *text = g_string_new(NULL);
    for (int count = g_rand_int_range(random, most / 2, most); count > 0; count--)
        g_string_append_printf(text, "%c\n", g_rand_int_range(random, 'a', 'd'));
    return g_string_free(text, FALSE);
}

/* Each line of `before` has two bytes. */
static char *apply(const char *before, const char *diff)
{
    GString *after = g_string_new(NULL);
    const char *at = before;
    for (const char *line = diff; *line; line = strchr(line, '\n') + 1) {
        if (*line == '@') {
            const char *start = before + 2 * (MAX(g_ascii_strtoll(line + strlen("@@ -"), NULL, 10), 1) - 1);
            g_string_append_len(after, at, start - at);
            at = start;
            continue;
        }
        g_assert_true(*line == '+' || line[1] == *at);
        at += *line == '+' ? 0 : 2;
        g_string_append_len(after, line + 1, *line == '-' ? 0 : 2);
    }
    return g_string_free(g_string_append(after, at), FALSE);
}

static void test_applying_it_gives_the_new_text(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int round = 0; round < 1000; round++) {
        int most = round == 0 ? 6000 : 1 + round % 40;
        g_autofree char *before = random_lines(random, most), *after = random_lines(random, most);
        g_autofree char *diff = line_diff(before, after);
        g_autofree char *applied = apply(before, diff);
        g_assert_cmpstr(applied, ==, after);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/line-diff/hunks", test_hunks);
    g_test_add_func("/line-diff/applying-it-gives-the-new-text", test_applying_it_gives_the_new_text);
    return g_test_run();
}
