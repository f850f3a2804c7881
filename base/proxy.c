#include "base/proxy.h"

#include <string.h>

#include "base/network_env.h"

static char *authorization_for(GUri *uri)
{
    if (!g_uri_get_user(uri))
        return g_strdup("");
    g_autofree char *pair = g_strconcat(g_uri_get_user(uri), ":", g_uri_get_password(uri), NULL);
    g_autofree char *encoded = g_base64_encode((const guchar *)pair, strlen(pair));
    return g_strdup_printf("Proxy-Authorization: Basic %s\r\n", encoded);
}

Proxy *proxy_parse(const char *url, const char *no_proxy, GError **error)
{
    g_autofree char *full = g_strconcat(strstr(url, "://") ? "" : "http://", url, NULL);
    g_autoptr(GUri) uri = g_uri_parse(full, G_URI_FLAGS_HAS_PASSWORD, NULL);
    /* The message leaves the URL out, since it may hold a password. */
    if (!uri || !g_str_equal(g_uri_get_scheme(uri), "http") || !g_uri_get_host(uri) || !*g_uri_get_host(uri)) {
        fail(error, ERROR_NOT_CONFIGURED, "the machine's proxy is not of the form http://HOST:PORT");
        return or_null(
            fail_next_step(error, "The operator can correct https_proxy and run `thimble sandbox install`."));
    }
    Proxy *proxy = g_new(Proxy, 1);
    *proxy = (Proxy){
        .host = g_strdup(g_uri_get_host(uri)),
        .port = g_uri_get_port(uri) > 0 ? (uint16_t)g_uri_get_port(uri) : 80,
        .authorization = authorization_for(uri),
        .no_proxy = g_strdup(no_proxy),
    };
    return proxy;
}

void proxy_free(Proxy *proxy)
{
    if (!proxy)
        return;
    g_free(proxy->host);
    g_free(proxy->authorization);
    g_free(proxy->no_proxy);
    g_free(proxy);
}

bool proxy_carries(const Proxy *proxy, const char *host, uint16_t port)
{
    return proxy && !network_no_proxy_matches(proxy->no_proxy, host, port);
}

char *proxy_connect_request(const Proxy *proxy, const char *host, uint16_t port)
{
    return g_strdup_printf("CONNECT %s:%u HTTP/1.1\r\nHost: %s:%u\r\n%s\r\n", host, port, host, port,
                           proxy->authorization);
}

size_t proxy_parse_reply(const uint8_t *data, size_t size, int *status)
{
    const uint8_t *blank_line = memmem(data, size, "\r\n\r\n", 4);
    if (!blank_line)
        return 0;
    g_autofree char *head = g_strndup((const char *)data, (size_t)(blank_line - data));
    const char *space = strchr(head, ' ');
    *status = g_str_has_prefix(head, "HTTP/1.") && space ? (int)g_ascii_strtoll(space, NULL, 10) : 0;
    return (size_t)(blank_line - data) + 4;
}
