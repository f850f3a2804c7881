#include "screenshots/address.h"

static void test_local_ports(void)
{
    static const struct {
        const char *url;
        int port;
    } rows[] = {
        {"http://localhost:8000/a", 8000},  {"https://shop.localhost/", 443},    {"http://127.0.0.2?a", 80},
        {"http://[::1]:3000", 3000},        {"http://localhost.shop.test/", 0},  {"http://notlocalhost/", 0},
        {"http://localhost@shop.test/", 0}, {"file:///workspace/index.html", 0},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++)
        g_assert_cmpint(address_local_port(rows[i].url), ==, rows[i].port);
}

static void test_patterns(void)
{
    static const struct {
        const char *pattern;
        bool matches;
    } rows[] = {
        {"/api/cart", true},
        {"/api/*", true},
        {"/api", false},
        {"/cart", false},
        {"*/cart", true},
        {"/api/cart?page=2", true},
        {"/api/cart?page=3", false},
        {"/api/car?*", false},
        {"shop.test/api/cart", true},
        {"other.test/api/cart", false},
        {"https://shop.test/*", true},
        {"http://shop.test/*", false},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++)
        g_assert_cmpint(address_matches("https://shop.test/api/cart?page=2", rows[i].pattern), ==, rows[i].matches);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/address/local-ports", test_local_ports);
    g_test_add_func("/address/patterns", test_patterns);
    return g_test_run();
}
