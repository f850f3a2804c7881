#include <glib.h>

#include "base/versions.h"

static const struct {
    const char *range, *inside, *outside;
} ranges[] = {
    {"20", "20.19.1", "2.0.0"},
    {"v20.11.0", "20.11.0", "20.11.1"},
    {"3.1", "3.1.4", "3.11.2"},
    {"18.x", "18.2.0", "19.0.0"},
    {">=18", "22.0.0", "17.9.9"},
    {">= 18.17 <21", "20.0.0", "21.0.0"},
    {">18", "19.0.0", "18.9.0"},
    {"<=20", "20.9.0", "21.0.0"},
    {"^20.19.0 || >=22.12.0", "22.13.0", "22.11.0"},
    {"^20.19.0", "20.20.0", "20.18.9"},
    {"^0.10.2", "0.10.9", "0.11.0"},
    {"~20.1.2", "20.1.9", "20.2.0"},
    {"18 - 20.1", "20.1.9", "20.2.0"},
    {"18 - 20.1", "19.0.0", "17.0.0"},
    {">=21.0.0-rc.1", "21.0.0", "20.0.0"},
    {">=3.13,<3.14", "3.13.2", "3.14.0"},
    {"==3.12.*", "3.12.9", "3.13.0"},
    {"~=3.10", "3.14.0", "3.9.0"},
    {"~=3.10.2", "3.10.9", "3.11.0"},
    {">=3.9, !=3.9.7", "3.9.8", "3.9.7"},
    {"*", "1.2.3", "unknown"},
};

static void test_ranges(void)
{
    for (size_t i = 0; i < G_N_ELEMENTS(ranges); i++) {
        g_test_message("%s", ranges[i].range);
        g_assert_true(version_satisfies(ranges[i].inside, ranges[i].range));
        g_assert_false(version_satisfies(ranges[i].outside, ranges[i].range));
    }
}

static void test_unreadable_range(void)
{
    g_assert_false(version_satisfies("3.10.1", "pypy3.10"));
    g_assert_false(version_satisfies("20.0.0", ">="));
}

static void test_order_and_series(void)
{
    g_assert_cmpint(version_compare("3.9.18", "3.12.0"), <, 0);
    g_autofree char *series = version_series("v3.12.1", 2);
    g_assert_cmpstr(series, ==, "3.12");
    g_assert_null(version_series("3", 2));
    g_assert_null(version_series(">=20.1", 1));
}

static void test_releases(void)
{
    for (const char *const *good = (const char *const[]){"1.2", "22.1.0", "11.0.9.1", NULL}; *good; good++)
        g_assert_true(version_is_release(*good));
    const char *const bad[] = {"", "22", "1.", "1..2", "3.15.0rc1", "1.2.3.4.5", "1.2 other", "1.2/..", "1.2\n", NULL};
    for (const char *const *text = bad; *text; text++)
        g_assert_false(version_is_release(*text));
}

static char *random_range(GRand *random)
{
    static const char *const signs[] = {"", ">", ">=", "<", "<=", "^", "~"};
    GString *range = g_string_new(NULL);
    for (int terms = g_rand_int_range(random, 1, 4); terms > 0; terms--) {
        g_string_append(range, !range->len ? "" : g_rand_boolean(random) ? " " : " || ");
        g_string_append(range, signs[g_rand_int_range(random, 0, G_N_ELEMENTS(signs))]);
        for (int part = 0, parts = g_rand_int_range(random, 1, 4); part < parts; part++)
            g_string_append_printf(range, "%s%d", part ? "." : "", g_rand_int_range(random, 0, 3));
    }
    return g_string_free(range, FALSE);
}

static void test_intersection_holds_exactly_the_common_versions(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(16);
    for (int round = 0; round < 500; round++) {
        g_autofree char *first = random_range(random), *second = random_range(random);
        g_autofree char *both = version_range_intersect(first, second);
        bool any = false;
        for (int i = 0; i < 4 * 4 * 4; i++) {
            g_autofree char *version = g_strdup_printf("%d.%d.%d", i / 16, i / 4 % 4, i % 4);
            bool common = version_satisfies(version, first) && version_satisfies(version, second);
            g_assert_cmpint(both && version_satisfies(version, both), ==, common);
            any |= common;
        }
        g_assert_cmpint(any, ==, both != NULL);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/versions/ranges", test_ranges);
    g_test_add_func("/versions/unreadable-range", test_unreadable_range);
    g_test_add_func("/versions/order-and-series", test_order_and_series);
    g_test_add_func("/versions/releases", test_releases);
    g_test_add_func("/versions/intersection", test_intersection_holds_exactly_the_common_versions);
    return g_test_run();
}
