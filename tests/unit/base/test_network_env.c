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

static void test_no_proxy_addresses(void)
{
    static const struct {
        const char *list, *host;
        bool matches;
    } rows[] = {
        {"10.1.2.3", "10.1.2.3", true},    {"10.1.2.3:443", "10.1.2.3", true}, {"10.1.2.3:80", "10.1.2.3", false},
        {"2.3", "10.1.2.3", false},        {"10.0.0.0/8", "10.1.2.3", true},   {"10.0.0.0/16", "10.1.2.3", false},
        {"10.1.2.0/30", "10.1.2.3", true}, {"10.1.2.0/31", "10.1.2.3", false}, {"10.0.0.0/33", "10.1.2.3", false},
        {"10.0.0.0/", "10.1.2.3", false},  {"::/0", "10.1.2.3", false},        {"10.0.0.0/8", "ten.test", false},
        {"fd00::/8", "fd12::1", true},     {"[fd12:0::1]", "fd12::1", true},   {"[fd12::1]:443", "fd12::1", true},
        {"fd12::2, ,/", "fd12::1", false}, {"b.test.", "a.b.test", true},      {"b.test", "a.b.test.", true},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        g_test_message("no_proxy=%s for %s", rows[i].list, rows[i].host);
        g_assert_cmpint(network_no_proxy_matches(rows[i].list, rows[i].host, 443), ==, rows[i].matches);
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
    g_test_add_func("/network-env/no-proxy-addresses", test_no_proxy_addresses);
    g_test_add_func("/network-env/spellings", test_spellings);
    return g_test_run();
}
