#include <string.h>

#include "base/browse/page.h"
#include "base/browse/pattern.h"
#include "base/browse/search.h"
#include "base/error.h"
#include "base/json.h"

static void test_globs(void)
{
    static const struct {
        const char *glob, *matched, *spared;
    } rows[] = {
        {"*.js", "a/b/c.js", "a.js/c"},
        {"src/*.js", "src/a.js", "src/a/b.js"},
        {"**/cart.js", "cart.js", "src/minicart.js"},
        {"src/**/cart.js", "src/a/b/cart.js", "src/minicart.js"},
        {"src/**/test_*.py", "src/test_a.py", "src/test_data/a.py"},
        {"src/**", "src/a/b", "src"},
        {"**/a/**/a/b", "a/a/x/a/b", "x/a/b"},
        {"*.{ts,tsx}", "web/a.tsx", "web/a.tsv"},
        {"src/**/*.{ts,tsx}", "src/a.ts", "lib/src/a.ts"},
        {"{src,lib}/**/*.{c,h{,pp}}", "lib/a/b.hpp", "bin/b.c"},
        {"!*.md", "a.js", "docs/a.md"},
        {"!vendor", "vendors/a", "a/vendor/b/c"},
        {"!docs/", "docs", "docs/a"},
        {"/a.js", "a.js", "b/a.js"},
        {"./src/*", "src/a", "b/src/a"},
        {"[!a-c]?.js", "dé.js", "bé.js"},
        {"app/\\[id\\]/*", "app/[id]/a", "app/i/a"},
        {"a+(b),c", "a+(b),c", "aab"},
        {"café*", "cafe\u0301.md", "cafe.md"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        g_test_message("%s", rows[i].glob);
        g_autoptr(Glob) glob = glob_new(rows[i].glob, NULL);
        g_assert_true(glob_takes(glob, rows[i].matched, 0));
        g_assert_false(glob_takes(glob, rows[i].spared, 0));
    }
    static const char *const malformed[] = {"*.{ts", "a[b", "[z-a]"};
    for (size_t i = 0; i < G_N_ELEMENTS(malformed); i++) {
        g_autoptr(GError) error = NULL;
        g_assert_null(glob_new(malformed[i], &error));
        g_assert_true(error_is(error, ERROR_INVALID));
    }
}

static void test_search(void)
{
    static const struct {
        const char *pattern, *content, *shown;
        int context;
    } rows[] = {
        {"^a$",
         "\xEF\xBB\xBF"
         "a\r\nab\r\na",
         .shown = "f:1:a\nf:3:a\n"},
        {"\\Ab\\z", "a\nb\nc\n", .shown = "f:2:b\n"},
        {"a(?!\\s)", "a\nb\n", .shown = "f:1:a\n"},
        {"a\\nb", "a\nb\n", .shown = "No matches.\n[each line is searched by itself, so \\n matches nothing]\n"},
        {"x[^\\n]|\\\\n", "a\n", .shown = "No matches.\n"},
        {"a\\sb", "a\nb\n", .shown = "No matches.\n"},
        {"Caf", "Caf\xE9\n", .shown = "f:1:Caf\uFFFD\n"},
        {"x", "1\nx\n3\nx\n5\n6\n7\nx\n", "f-1-1\nf:2:x\nf-3-3\nf:4:x\nf-5-5\n--\nf-7-7\nf:8:x\n", 1},
        {"x", "\xFF\xFEx", .shown = "No matches.\n[not searched: f, since it is in UTF-16]\n"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        json_auto_t *args = json_pack("{s:s, s:i}", "pattern", rows[i].pattern, "context", rows[i].context);
        g_autoptr(Search) search = search_new(args, NULL, NULL);
        search_add(search, "f", rows[i].content, strlen(rows[i].content));
        g_autofree char *text = search_text(search);
        g_assert_cmpstr(text, ==, rows[i].shown);
    }
}

/* Appends the page without its last line, and returns the offset that this names, or 0. */
static int64_t read_page(const GString *whole, int64_t offset, int64_t max_lines, GString *joined)
{
    json_auto_t *args = json_pack("{s:I}", "offset", (json_int_t)offset);
    g_auto(Page) page = page_start(args, max_lines, NULL);
    page_add(&page, whole->str, whole->len);
    g_autofree char *text = page_text(&page, "");
    g_assert_true(g_utf8_validate(text, -1, NULL) && strlen(text) < PAGE_BYTES * 5 / 4);
    char *note = strchr(text, '[');
    g_string_append_len(joined, text, note ? note - text : -1);
    return note ? g_ascii_strtoll(strstr(note, "offset ") + strlen("offset "), NULL, 10) : 0;
}

static void test_pages_lose_nothing(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(19);
    for (int round = 0; round < 20; round++) {
        g_autoptr(GString) whole = g_string_new(NULL);
        g_autoptr(GString) joined = g_string_new(NULL);
        for (int line = 0; line < 300; line++) {
            for (int words = g_rand_int_range(random, 0, g_rand_int_range(random, 0, 100) ? 20 : 9000); words > 0;
                 words--)
                g_string_append_printf(whole, "é%d ", words);
            g_string_append_printf(whole, "%d;\n", line);
        }
        for (int64_t offset = 0; (offset = read_page(whole, offset, round % 2 * 70, joined));)
            continue;
        g_string_replace(whole, "\n", "", 0);
        g_string_replace(joined, "\n", "", 0);
        g_assert_true(g_string_equal(whole, joined));
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/browse/globs-are-those-of-ripgrep", test_globs);
    g_test_add_func("/browse/each-line-is-searched-alone", test_search);
    g_test_add_func("/browse/pages-lose-nothing", test_pages_lose_nothing);
    return g_test_run();
}
