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

static GStrv list(void *names, const char *folder)
{
    return g_strsplit(*folder ? names : "e\u0301te\u0301", "|", -1);
}

static void test_respell(void)
{
    static const struct {
        const char *names, *typed, *real;
    } rows[] = {
        {"cafe\u0301.md", "été/café.md", "e\u0301te\u0301/cafe\u0301.md"},
        {"café.md", "a/cafe\u0301.md", "a/café.md"},
        {"9.41\u202FAM.png", "a/9.41 AM.png", "a/9.41\u202FAM.png"},
        {"Ann’s\u00A0list\u200E", "a/Ann's list", "a/Ann’s\u00A0list\u200E"},
        {"a\u00A0b|a b", "a/a b", "a/a b"},
        {"a\u00A0b|a\u202Fb", "a/a b", "a/a b"},
        {"cafe.md", "été/café.md", "e\u0301te\u0301/café.md"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        g_autofree char *real = path_respell(rows[i].typed, list, (void *)rows[i].names);
        g_assert_cmpstr(real, ==, rows[i].real);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/path/within-a-folder", test_within);
    g_test_add_func("/path/names-are-found-as-they-are-typed", test_respell);
    return g_test_run();
}
