#include <string.h>

#include "base/error.h"
#include "workspace/cluster/endpoint.h"

typedef struct {
    const char *name, *given;
    const char *urls;    /* what libnats is given */
    const char *refusal; /* or a part of the error */
} Row;

static const Row rows[] = {
    {"loopback-needs-no-tls", "nats://127.0.0.1:4333", .urls = "nats://127.0.0.1:4333"},
    {"localhost-has-the-usual-port", "nats://localhost/", .urls = "nats://localhost:4222"},
    {"ipv6-loopback", "nats://[::1]", .urls = "nats://[::1]:4222"},
    {"several", "tls://a.example.org, tls://b.example.org:1", .urls = "tls://a.example.org:4222,tls://b.example.org:1"},
    {"refuses-plain-elsewhere", "nats://192.0.2.1", .refusal = "needs tls://"},
    {"refuses-plain-later-in-the-list", "nats://localhost,nats://example.org", .refusal = "needs tls://"},
    {"refuses-a-name-like-loopback", "nats://127.0.0.1.example.org", .refusal = "needs tls://"},
    {"refuses-a-mixture", "tls://example.org,nats://localhost", .refusal = "every server"},
    {"refuses-a-login", "tls://me:hunter2@example.org", .refusal = "THIMBLE_NATS_PASSWORD"},
    {"refuses-loopback-as-a-login", "nats://127.0.0.1@example.org", .refusal = "THIMBLE_NATS_PASSWORD"},
    {"drops-a-host-in-the-fragment", "nats://localhost#@example.org", .urls = "nats://localhost:4222"},
    {"refuses-an-escaped-host", "tls://a%40b.example.org", .refusal = "expected tls://"},
    {"refuses-no-scheme", "localhost:4222", .refusal = "expected tls://"},
    {"refuses-an-empty-entry", "tls://example.org,", .refusal = "expected tls://"},
    {"refuses-a-bad-port", "tls://example.org:99999", .refusal = "expected tls://"},
};

static void test_url(const void *data)
{
    const Row *row = data;
    json_auto_t *environment = json_pack("{s:s, s:s, s:s}", "THIMBLE_NATS_URL", row->given, "THIMBLE_NATS_USER",
                                         "alpha", "THIMBLE_NATS_PASSWORD", "short");
    g_autoptr(GError) error = NULL;
    g_autoptr(Endpoint) endpoint = endpoint_read(environment, &error);
    g_autofree char *urls = endpoint ? g_strjoinv(",", endpoint->urls) : NULL;
    g_assert_cmpstr(urls, ==, row->urls);
    if (endpoint) {
        g_assert_cmpint(endpoint->tls, ==, g_str_has_prefix(row->given, "tls"));
        return;
    }
    g_assert_error(error, THIMBLE_ERROR, ERROR_INVALID);
    g_assert_nonnull(strstr(error->message, row->refusal));
    g_assert_null(strstr(error->message, "hunter2"));
}

static void test_host_names(void)
{
    g_assert_true(endpoint_is_host_name("build-01"));
    const char *const bad[] = {
        "", "local", "Alpha", "a.b", "*", ">", "a b", "thimble_service", "a2345678901234567890123456789012345678901"};
    for (size_t i = 0; i < G_N_ELEMENTS(bad); i++)
        g_assert_false(endpoint_is_host_name(bad[i]));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        g_autofree char *path = g_strconcat("/endpoint/url/", rows[i].name, NULL);
        g_test_add_data_func(path, &rows[i], test_url);
    }
    g_test_add_func("/endpoint/host-names", test_host_names);
    return g_test_run();
}
