#include <glib.h>

#include "base/network_env.h"

static void test_no_proxy(void)
{
    static const struct {
        const char *list;
        bool matches;
    } rows[] = {
        {NULL, false},          {"", false},          {", ,.", false},      {"*", true},
        {"a.b.test", true},     {"B.Test", true},     {".b.test", true},    {"*.test", true},
        {"x,\ty b.test", true}, {"b.test:443", true}, {"b.test:80", false}, {"est", false},
        {"c.a.b.test", false},  {"a.b", false},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        g_test_message("no_proxy=%s", rows[i].list ?: "(unset)");
        g_assert_cmpint(network_no_proxy_matches(rows[i].list, "a.b.test", 443), ==, rows[i].matches);
    }
}

static void set(const char *name, const char *value)
{
    if (value)
        g_setenv(name, value, TRUE);
    else
        g_unsetenv(name);
}

static void test_spellings(void)
{
    static const struct {
        const char *lower, *upper, *value;
    } rows[] = {{NULL, NULL, NULL}, {"", "", NULL}, {"a", "b", "a"}, {NULL, "b", "b"}, {"", "b", "b"}};
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        set("https_proxy", rows[i].lower);
        set("HTTPS_PROXY", rows[i].upper);
        g_assert_cmpstr(network_env_get(NETWORK_HTTPS_PROXY), ==, rows[i].value);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/network-env/no-proxy", test_no_proxy);
    g_test_add_func("/network-env/spellings", test_spellings);
    return g_test_run();
}
