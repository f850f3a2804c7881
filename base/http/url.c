#include "base/http/url.h"

#include <arpa/inet.h>
#include <curl/curl.h>
#include <string.h>

#include "base/error.h"
#include "base/network_env.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(CURLU, curl_url_cleanup)

static const struct {
    const char *name;
    int port;
    bool secure;
} schemes[] = {{"https", 443, true}, {"wss", 443, true}, {"http", 80, false}, {"ws", 80, false}};

static char *get_part(CURLU *parsed, CURLUPart part)
{
    char *value = NULL;
    curl_url_get(parsed, part, &value, 0);
    char *copy = g_strdup(value);
    curl_free(value);
    return copy;
}

Url *url_parse(const char *text, GError **error)
{
    g_autoptr(CURLU) parsed = curl_url();
    CURLUcode code = curl_url_set(parsed, CURLUPART_URL, text, CURLU_NON_SUPPORT_SCHEME);
    if (code != CURLUE_OK)
        return or_null(fail(error, ERROR_INVALID, "not a URL such as https://host/path (%s)", curl_url_strerror(code)));
    g_autofree char *scheme = get_part(parsed, CURLUPART_SCHEME);
    g_autofree char *host = get_part(parsed, CURLUPART_HOST);
    size_t row = 0;
    while (row < G_N_ELEMENTS(schemes) && g_strcmp0(schemes[row].name, scheme) != 0)
        row++;
    if (row == G_N_ELEMENTS(schemes) || !host)
        return or_null(fail(error, ERROR_INVALID, "the URL must begin with https:// or http://"));

    g_autofree char *port = get_part(parsed, CURLUPART_PORT);
    g_autofree char *path = get_part(parsed, CURLUPART_PATH);
    g_autofree char *query = get_part(parsed, CURLUPART_QUERY);
    g_autofree char *user = get_part(parsed, CURLUPART_USER);
    g_autofree char *lower = g_ascii_strdown(host, -1);
    Url *url = g_new0(Url, 1);
    url->scheme = g_strdup(scheme);
    url->host = lower[0] == '[' ? g_strndup(lower + 1, strlen(lower) - 2) : g_strdup(lower);
    url->port = port ? (int)g_ascii_strtoll(port, NULL, 10) : schemes[row].port;
    url->path = g_strconcat(path ? path : "/", query ? "?" : NULL, query, NULL);
    url->origin = g_strdup_printf("%s://%s:%d", scheme, lower, url->port);
    url->secure = schemes[row].secure;
    url->has_login = user != NULL;
    return url;
}

Url *url_parse_safe(const char *text, GError **error)
{
    g_autoptr(Url) url = url_parse(text, error);
    if (url && !url->secure && !url_host_is_loopback(url->host))
        return or_null(fail(error, ERROR_INVALID, "%s is not encrypted; plain %s is accepted for loopback only",
                            url->origin, url->scheme));
    return g_steal_pointer(&url);
}

char *url_resolve(const char *base, const char *location)
{
    g_autoptr(CURLU) parsed = curl_url();
    bool is_valid = curl_url_set(parsed, CURLUPART_URL, base, 0) == CURLUE_OK &&
                    curl_url_set(parsed, CURLUPART_URL, location, CURLU_ALLOW_SPACE) == CURLUE_OK;
    return is_valid ? get_part(parsed, CURLUPART_URL) : NULL;
}

void url_get_login(const char *text, char **user, char **password)
{
    g_autoptr(CURLU) parsed = curl_url();
    curl_url_set(parsed, CURLUPART_URL, text, CURLU_NON_SUPPORT_SCHEME);
    g_autofree char *name = get_part(parsed, CURLUPART_USER), *word = get_part(parsed, CURLUPART_PASSWORD);
    /* Clients take a stray percent sign as it stands. */
    *user = g_uri_unescape_string(name, NULL) ?: g_strdup(name);
    *password = g_uri_unescape_string(word, NULL) ?: g_strdup(word);
}

void url_free(Url *url)
{
    if (!url)
        return;
    g_free(url->scheme);
    g_free(url->host);
    g_free(url->path);
    g_free(url->origin);
    g_free(url);
}

bool url_host_is_loopback(const char *host)
{
    struct in_addr v4;
    struct in6_addr v6;
    if (inet_pton(AF_INET, host, &v4) == 1)
        return ntohl(v4.s_addr) >> 24 == IN_LOOPBACKNET;
    if (inet_pton(AF_INET6, host, &v6) == 1)
        return IN6_IS_ADDR_LOOPBACK(&v6);
    return g_ascii_strcasecmp(host, "localhost") == 0;
}

const char *url_proxy(const Url *url)
{
    bool direct = url_host_is_loopback(url->host) ||
                  network_no_proxy_matches(network_env_get(NETWORK_NO_PROXY), url->host, url->port);
    const char *for_plain = url->secure ? NULL : network_env_get(NETWORK_HTTP_PROXY);
    return direct ? NULL : for_plain ?: network_env_get(NETWORK_HTTPS_PROXY);
}

bool url_same_origin(const char *first, const char *second)
{
    g_autoptr(Url) one = url_parse(first, NULL);
    g_autoptr(Url) other = url_parse(second, NULL);
    return one && other && g_str_equal(one->origin, other->origin);
}
