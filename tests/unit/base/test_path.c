#include <glib.h>

#include "base/path.h"

static void test_within(void)
{
    g_assert_cmpstr(path_within("/opt/go/bin", "/opt/go"), ==, "/bin");
    g_assert_cmpstr(path_within("/opt/go", "/opt/go"), ==, "");
    g_assert_cmpstr(path_within("/opt", "/"), ==, "/opt");
    g_assert_null(path_within("/opt/gopher", "/opt/go"));
    g_assert_null(path_within("/opt", "/opt/go"));
}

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
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        g_test_message("%s", rows[i].glob);
        g_assert_true(path_matches_glob(rows[i].matched, rows[i].glob));
        g_assert_false(path_matches_glob(rows[i].spared, rows[i].glob));
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/path/within-a-folder", test_within);
    g_test_add_func("/path/globs-keep-to-whole-names", test_globs);
    return g_test_run();
}
