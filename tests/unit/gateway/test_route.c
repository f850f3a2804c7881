/* Decisions only: the resolver is a table, and nothing is sent. */
#include <arpa/inet.h>

#include "workspace/gateway/route.h"

static const char *const zone[][3] = {
    {"public.test", "11.0.0.1"},  {"mixed.test", "11.0.0.1", "10.0.0.1"},
    {"private.test", "10.0.0.1"}, {"internal.test", "10.0.0.2"},
    {"pinned.test", "11.0.0.1"},  {"proxy.test", "10.0.0.9"},
};

static const char hosts[] = "[{\"host\": \"Public.test.\", \"port\": 443}, {\"host\": \"mixed.test\", \"port\": 443},"
                            " {\"host\": \"private.test\", \"port\": 443}, {\"host\": \"unknown.test\", \"port\": 443},"
                            " {\"host\": \"internal.test\", \"port\": 443, \"internal\": true},"
                            " {\"host\": \"pinned.test\", \"port\": 443, \"address\": \"11.0.0.7\"},"
                            " {\"host\": \"pinned.test\", \"port\": 80, \"address\": \"10.0.0.7\"}]";

static const Resolution *resolve_from_zone(const char *host)
{
    static Resolution resolution;
    resolution = (Resolution){.failure = "no such name"};
    for (size_t i = 0; i < G_N_ELEMENTS(zone); i++)
        for (size_t j = 1; j < 3 && zone[i][j] && g_str_equal(zone[i][0], host); j++)
            address_parse(zone[i][j], &resolution.addresses[resolution.count++]);
    return &resolution;
}

typedef struct {
    const char *test, *host;
    uint16_t port;
    const char *no_proxy; /* NULL for no proxy at all */
    const char *outcome;
} Case;

static const Case cases[] = {
    {"/route/public", "public.test", 443, NULL, "11.0.0.1:443"},
    {"/route/other-port", "public.test", 80, NULL, "host_not_allowed"},
    {"/route/subdomain", "a.public.test", 443, NULL, "host_not_allowed"},
    {"/route/private", "private.test", 443, NULL, "host_not_allowed"},
    {"/route/one-private-among-public", "mixed.test", 443, NULL, "host_not_allowed"},
    {"/route/internal", "internal.test", 443, NULL, "10.0.0.2:443"},
    {"/route/unknown", "unknown.test", 443, NULL, "unavailable"},
    {"/route/pinned", "pinned.test", 443, NULL, "11.0.0.7:443"},
    {"/route/pinned-private", "pinned.test", 80, NULL, "host_not_allowed"},
    {"/route/proxy/public", "public.test", 443, "", "proxy 10.0.0.9:3128"},
    {"/route/proxy/unknown-here", "unknown.test", 443, "", "proxy 10.0.0.9:3128"},
    {"/route/proxy/private", "private.test", 443, "", "host_not_allowed"},
    {"/route/proxy/unlisted", "other.test", 443, "", "host_not_allowed"},
    {"/route/proxy/pinned", "pinned.test", 443, "", "11.0.0.7:443"},
    {"/route/no-proxy/name", "public.test", 443, "localhost, PUBLIC.test", "11.0.0.1:443"},
    {"/route/no-proxy/domain", "public.test", 443, ".test", "11.0.0.1:443"},
    {"/route/no-proxy/all", "public.test", 443, "*", "11.0.0.1:443"},
    {"/route/no-proxy/port", "public.test", 443, "public.test:443", "11.0.0.1:443"},
    {"/route/no-proxy/near-misses", "public.test", 443, "lic.test,,public.test:80", "proxy 10.0.0.9:3128"},
};

static void test_case(const void *data)
{
    const Case *row = data;
    g_autoptr(Proxy) proxy = row->no_proxy ? proxy_parse("proxy.test:3128", row->no_proxy, NULL) : NULL;
    Gateway gateway = {.proxy = proxy};
    json_auto_t *rows = json_loads(hosts, 0, NULL);
    g_assert_true(allowlist_replace(&gateway.allowed, rows, NULL));
    Route route;
    g_autoptr(GError) error = NULL;
    g_autofree char *outcome =
        route_find(&gateway, row->host, row->port, resolve_from_zone, &route, &error)
            ? g_strdup_printf("%s%s:%u", route.through_proxy ? "proxy " : "", inet_ntoa(route.addresses[0].v4.sin_addr),
                              ntohs(route.addresses[0].v4.sin_port))
            : g_strdup(error_code_name(error_code(error)));
    g_assert_cmpstr(outcome, ==, row->outcome);
    allowlist_clear(&gateway.allowed);
}

static void test_a_faulty_row_spares_the_others(void)
{
    json_auto_t *rows = json_pack("[{s:s, s:i}, {s:s, s:i}, {s:s, s:i}]", "host", "a b", "port", 1, "host", "big.test",
                                  "port", 65536, "host", "good.test", "port", 443);
    Allowlist list = {0};
    g_autoptr(GError) error = NULL;
    g_assert_false(allowlist_replace(&list, rows, &error));
    g_assert_error(error, THIMBLE_ERROR, ERROR_INVALID);
    g_assert_cmpuint(list.count, ==, 1);
    g_assert_nonnull(allowlist_find(&list, "good.test", 443));
    allowlist_clear(&list);
}

static void test_other_kinds_of_proxy_are_refused(void)
{
    g_autoptr(GError) error = NULL;
    g_assert_null(proxy_parse("socks5://ann:opensesame@proxy.test", NULL, &error));
    g_assert_error(error, THIMBLE_ERROR, ERROR_NOT_CONFIGURED);
    g_assert_null(strstr(error->message, "opensesame"));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        g_test_add_data_func(cases[i].test, &cases[i], test_case);
    g_test_add_func("/route/a-faulty-row-spares-the-others", test_a_faulty_row_spares_the_others);
    g_test_add_func("/route/other-kinds-of-proxy-are-refused", test_other_kinds_of_proxy_are_refused);
    return g_test_run();
}
