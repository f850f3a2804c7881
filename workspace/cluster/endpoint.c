#include "workspace/cluster/endpoint.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/http/url.h"
#include "base/json.h"

enum { DEFAULT_PORT = 4222, MAX_HOST_NAME = 40 };

bool endpoint_is_host_name(const char *name)
{
    size_t length = strspn(name, G_CSET_a_2_z G_CSET_DIGITS "-");
    return length > 0 && length <= MAX_HOST_NAME && !name[length] && !g_str_equal(name, "local");
}

/* The URL is written anew from its parts, so that libnats cannot read another host in it than was checked. */
static char *read_url(const char *text, bool *tls, GError **error)
{
    *tls = g_str_has_prefix(text, "tls://");
    g_autoptr(GUri) uri = *tls || g_str_has_prefix(text, "nats://") ? g_uri_parse(text, G_URI_FLAGS_NONE, NULL) : NULL;
    const char *host = uri ? g_uri_get_host(uri) : "";
    if (!*host || host[strspn(host, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS ".-_:")] || g_uri_get_query(uri) ||
        strlen(g_uri_get_path(uri)) > 1)
        return or_null(fail(error, ERROR_INVALID, "expected tls://HOST:PORT, or several with commas between them"));
    if (g_uri_get_userinfo(uri))
        return or_null(fail(error, ERROR_INVALID, "a login belongs in THIMBLE_NATS_USER and THIMBLE_NATS_PASSWORD"));
    if (!*tls && !url_host_is_loopback(host))
        return or_null(fail(error, ERROR_INVALID, "%s is not a loopback address, so it needs tls://", host));
    int port = g_uri_get_port(uri) > 0 ? g_uri_get_port(uri) : DEFAULT_PORT;
    return g_uri_join(G_URI_FLAGS_NONE, g_uri_get_scheme(uri), NULL, host, port, "", NULL, NULL);
}

static bool read_urls(Endpoint *endpoint, const char *list, GError **error)
{
    endpoint->urls = g_strsplit(*list ? list : " ", ",", -1);
    for (char **url = endpoint->urls; *url; url++) {
        bool tls = false;
        char *plain = read_url(g_strstrip(*url), &tls, error);
        if (!plain)
            return false;
        g_free(*url);
        *url = plain;
        if (url != endpoint->urls && tls != endpoint->tls)
            return fail(error, ERROR_INVALID, "either every server uses tls:// or none does");
        endpoint->tls = tls;
    }
    return true;
}

Endpoint *endpoint_read(const json_t *environment, GError **error)
{
    g_autoptr(Endpoint) endpoint = g_new0(Endpoint, 1);
    if (!read_urls(endpoint, json_get_text(environment, "THIMBLE_NATS_URL", ""), error))
        return or_null(fail_prefix(error, "THIMBLE_NATS_URL"));
    endpoint->user = g_strdup(json_get_text(environment, "THIMBLE_NATS_USER", ""));
    endpoint->password = g_strdup(json_get_text(environment, "THIMBLE_NATS_PASSWORD", ""));
    if (!*endpoint->user || !*endpoint->password)
        return or_null(fail(error, ERROR_NOT_CONFIGURED,
                            "THIMBLE_NATS_URL needs THIMBLE_NATS_USER and THIMBLE_NATS_PASSWORD" NEXT_STEP
                            "Set them to what `thimble-nats-user` printed; docs/hosts.md explains."));
    secret_register(endpoint->password);
    const char *ca_file = json_get_text(environment, "THIMBLE_NATS_CA_FILE", "");
    if (*ca_file && access(ca_file, R_OK) < 0)
        return or_null(fail_errno(error, errno, "THIMBLE_NATS_CA_FILE: reading %s", ca_file));
    endpoint->ca_file = *ca_file ? g_strdup(ca_file) : NULL;
    return g_steal_pointer(&endpoint);
}

void endpoint_free(Endpoint *endpoint)
{
    if (!endpoint)
        return;
    g_strfreev(endpoint->urls);
    g_free(endpoint->user);
    secret_free(endpoint->password);
    g_free(endpoint->ca_file);
    g_free(endpoint);
}
