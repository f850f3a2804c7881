#include "bot/chat/slack/markdown.h"

#include <stdbool.h>
#include <string.h>

enum { LIMIT = 256 };

static void test_mentions_are_broken(void)
{
    g_autofree char *safe = markdown_defuse("<!here> `<@U01>` <!subteam^S1> @Channel. ![a](https://x.test)");
    g_assert_cmpstr(safe, ==,
                    "<\u2060!here> `<\u2060@U01>` <\u2060!subteam^S1> @\u2060Channel. !\u2060[a](https://x.test)");
}

static void test_code_is_left_alone(void)
{
    const char *code = "<!DOCTYPE html> <!-- a --> vec![1] a && b < c @here/maps @channel.setter @groups a@";
    g_autofree char *safe = markdown_defuse(code);
    g_assert_cmpstr(safe, ==, code);
}

static void test_short_text_is_one_part(void)
{
    g_auto(GStrv) parts = markdown_split("# Title\n\n```c\nint a;\n```\n", LIMIT);
    g_assert_cmpstrv(parts, ((const char *[]){"# Title\n\n```c\nint a;\n```", NULL}));
    g_auto(GStrv) none = markdown_split(" \n\n", LIMIT);
    g_assert_null(none[0]);
}

static void test_cut_prefers_a_paragraph(void)
{
    g_autofree char *first = g_strnfill(100, 'a');
    g_autofree char *text = g_strconcat(first, "\n\nshort line\n", first, NULL);
    g_auto(GStrv) parts = markdown_split(text, LIMIT);
    g_assert_cmpuint(g_strv_length(parts), ==, 2);
    g_assert_cmpstr(parts[0], ==, first);
}

static void test_cut_block_keeps_its_fence(void)
{
    g_autoptr(GString) text = g_string_new("````md\n");
    for (int i = 0; i < 40; i++)
        g_string_append(text, "```\n  x\n");
    g_auto(GStrv) parts = markdown_split(g_string_append(text, "````")->str, LIMIT);
    g_assert_cmpuint(g_strv_length(parts), >, 1);
    for (char **part = parts; *part; part++)
        g_assert_true(g_str_has_prefix(*part, "````md\n") && g_str_has_suffix(*part, "\n````"));
}

static void test_cut_makes_no_fence(void)
{
    g_autofree char *word = g_strnfill(130, 'a');
    g_autofree char *text = g_strconcat(word, " ``` opens a block\n\n", word, NULL);
    g_auto(GStrv) parts = markdown_split(text, LIMIT);
    g_assert_true(parts[1] && parts[2]);
    g_assert_null(strchr(parts[2], '`'));
}

/* Appends each visible character, marked with whether it is inside a code block. Returns whether one is left open. */
static bool flatten(const char *text, GString *out)
{
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    bool inside = false;
    for (char **line = lines; *line; line++) {
        bool fence = g_str_has_prefix(*line, "```");
        inside = inside != fence;
        for (const char *at = *line; !fence && *at; at++)
            if (*at != ' ')
                g_string_append_printf(out, "%c%d", *at, inside);
    }
    return inside;
}

static char *random_text(GRand *random, const char *const *pieces, int count)
{
    GString *text = g_string_new(NULL);
    for (int i = g_rand_int_range(random, 0, 120); i > 0; i--) {
        const char *piece = pieces[g_rand_int_range(random, 0, count)];
        for (int times = g_rand_int_range(random, 0, 12) ? 1 : g_rand_int_range(random, 1, 150); times > 0; times--)
            g_string_append(text, piece);
    }
    return g_string_free(text, FALSE);
}

static void test_nothing_is_lost_or_moved(void)
{
    static const char *const pieces[] = {"word ", "x", "é", "注文✅", "\n", "\n\n", "  ", "\n```\n", "line\n"};
    g_autoptr(GRand) random = g_rand_new_with_seed(2);
    for (int round = 0; round < 400; round++) {
        g_autofree char *text = random_text(random, pieces, G_N_ELEMENTS(pieces));
        size_t limit = (size_t)g_rand_int_range(random, LIMIT, 900);
        g_auto(GStrv) parts = markdown_split(text, limit);
        g_autoptr(GString) before = g_string_new(NULL);
        g_autoptr(GString) after = g_string_new(NULL);
        flatten(text, before);
        for (char **part = parts; *part; part++) {
            g_assert_cmpuint(strlen(*part), <=, limit);
            g_assert_true(**part && g_utf8_validate(*part, -1, NULL));
            g_assert_false(flatten(*part, after));
        }
        g_assert_cmpstr(after->str, ==, before->str);
    }
}

static void test_any_text_fits_the_limit(void)
{
    static const char *const pieces[] = {"`", "```", "~~~", "~", " ", "\n", "\r\n", "é", "c", "\n```", "\n   ~~~"};
    g_autoptr(GRand) random = g_rand_new_with_seed(3);
    for (int round = 0; round < 3000; round++) {
        g_autofree char *text = random_text(random, pieces, G_N_ELEMENTS(pieces));
        g_auto(GStrv) parts = markdown_split(text, LIMIT);
        for (char **part = parts; *part; part++)
            g_assert_true(strlen(*part) <= LIMIT && g_utf8_validate(*part, -1, NULL));
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/markdown/mentions-are-broken", test_mentions_are_broken);
    g_test_add_func("/markdown/code-is-left-alone", test_code_is_left_alone);
    g_test_add_func("/markdown/short-text-is-one-part", test_short_text_is_one_part);
    g_test_add_func("/markdown/cut-prefers-a-paragraph", test_cut_prefers_a_paragraph);
    g_test_add_func("/markdown/cut-block-keeps-its-fence", test_cut_block_keeps_its_fence);
    g_test_add_func("/markdown/cut-makes-no-fence", test_cut_makes_no_fence);
    g_test_add_func("/markdown/nothing-is-lost-or-moved", test_nothing_is_lost_or_moved);
    g_test_add_func("/markdown/any-text-fits-the-limit", test_any_text_fits_the_limit);
    return g_test_run();
}
