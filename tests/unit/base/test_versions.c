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

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/versions/ranges", test_ranges);
    g_test_add_func("/versions/unreadable-range", test_unreadable_range);
    g_test_add_func("/versions/order-and-series", test_order_and_series);
    return g_test_run();
}
