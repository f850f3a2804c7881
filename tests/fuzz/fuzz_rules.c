/* What an admin gives: a rules document, a repository's name or URL, a proxy, NATS servers, and a command line of one
 * word a line. */
#include "base/dialect.h"
#include "base/http/url.h"
#include "base/proxy.h"
#include "bot/config/grants.h"
#include "bot/config/shape.h"
#include "cli/usage.h"
#include "tests/fuzz/fuzz.h"
#include "workspace/cluster/endpoint.h"

/* A document that was accepted is read again at every start, so it must be accepted again, unchanged. */
static void check_document(const char *text)
{
    g_autoptr(GError) error = NULL;
    json_auto_t *rules = json_parse(text, strlen(text), NULL);
    if (!rules)
        return;
    bool accepted = rules_complete(rules, &error);
    assert_explained(accepted, error);
    if (!accepted)
        return;
    g_autofree char *stored = json_format(rules);
    json_auto_t *again = json_parse(stored, strlen(stored), NULL);
    g_assert_true(again && rules_complete(again, NULL) && json_equal(again, rules));
}

/* The name becomes a path beneath the mirrors' folder. */
static void check_repository(const char *text)
{
    g_autoptr(GError) error = NULL;
    g_autofree char *name = grant_parse_name(text, &error);
    assert_explained(name, error);
    if (!name)
        return;
    g_autofree char *placed = g_strconcat("/mirrors/", name, NULL);
    g_autofree char *resolved = g_canonicalize_filename(placed, NULL);
    g_assert_cmpstr(resolved, ==, placed);
    g_assert_true(strchr(name, '/'));
}

static void check_proxy(const char *text)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Proxy) proxy = proxy_parse(text, text, &error);
    assert_explained(proxy, error);
    if (!proxy_carries(proxy, "shop.test", 443))
        return;
    g_autofree char *request = proxy_connect_request(proxy, "shop.test", 443);
    g_assert_cmpstr(strstr(request, "\r\n\r\n"), ==, "\r\n\r\n");
}

/* A password goes to another machine only over TLS. */
static void check_servers(const char *text)
{
    g_autoptr(GError) error = NULL;
    json_auto_t *environment = json_pack("{s:s, s:s, s:s}", "THIMBLE_NATS_URL", text, "THIMBLE_NATS_USER", "service",
                                         "THIMBLE_NATS_PASSWORD", "short");
    g_autoptr(Endpoint) endpoint = endpoint_read(environment, &error);
    assert_explained(endpoint, error);
    for (size_t i = 0; endpoint && endpoint->urls[i]; i++) {
        g_autoptr(GUri) uri = g_uri_parse(endpoint->urls[i], G_URI_FLAGS_NONE, NULL);
        g_assert_true(uri && !g_uri_get_userinfo(uri));
        g_assert_cmpstr(g_uri_get_scheme(uri), ==, endpoint->tls ? "tls" : "nats");
        g_assert_true(endpoint->tls || url_host_is_loopback(g_uri_get_host(uri)));
    }
}

static void check_command_line(const char *text)
{
    g_auto(GStrv) words = g_strsplit(text, "\n", -1);
    int count = (int)g_strv_length(words);
    int used = 0;
    const CliCommand *command = usage_find(count, words, &used);
    if (!command)
        return;
    g_autoptr(GError) error = NULL;
    json_auto_t *arguments = usage_parse(command, count - used, words + used, &error);
    assert_explained(arguments, error);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autofree char *text = text_from_bytes(data, size);
    check_document(text);
    for (int nests = 1; nests >= 0; nests--) {
        dialect_set((Dialect){.nested_at = nests ? "https://forge.test/lab" : NULL});
        check_repository(text);
    }
    check_proxy(text);
    check_servers(text);
    check_command_line(text);
    return 0;
}
