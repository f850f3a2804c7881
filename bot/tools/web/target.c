#include "bot/tools/web/target.h"

#include <string.h>

#include "base/regex.h"
#include "base/token.h"
#include "workspace/gateway/route.h"

enum { MAX_URL_BYTES = 8000 };

#define KEPT_IN_A_PATH "!#$%&'()*+,/:;=?@[]^{|}"

static char *ascii_host(const char *host)
{
    Address address;
    Hostname name;
    if (address_parse(host, &address))
        return g_strdup(host);
    g_autofree char *ascii = g_hostname_to_ascii(host);
    /* In libcurl's list of pinned names, a leading hyphen would take the pin away. */
    return ascii && *ascii != '-' && hostname_parse(ascii, strlen(ascii), &name) ? g_strdup(name.text) : NULL;
}

/* The name is checked as it will be looked up, so the request must use that spelling too. */
static bool respell(Url *url, GError **error)
{
    char *host = ascii_host(url->host);
    g_free(url->host);
    g_free(url->origin);
    url->host = host ?: g_strdup("");
    bool is_v6 = strchr(url->host, ':');
    url->origin =
        g_strdup_printf("%s://%s%s%s:%d", url->scheme, is_v6 ? "[" : "", url->host, is_v6 ? "]" : "", url->port);
    /* Without its last dot, a name such as "0x7f.1." would be read as an address. */
    g_autoptr(Url) requested = host ? url_parse(url->origin, NULL) : NULL;
    return (requested && g_str_equal(requested->host, url->host)) ||
           fail(error, ERROR_INVALID, "the URL has no valid host name" NEXT_STEP "Check the address.");
}

Url *web_url_parse(const char *text, GError **error)
{
    if (strlen(text) > MAX_URL_BYTES)
        return or_null(fail(error, ERROR_TOO_LARGE,
                            "the URL is longer than %d bytes" NEXT_STEP "Use a shorter address.", MAX_URL_BYTES));
    if (token_find_marker(text))
        return or_null(fail(error, ERROR_INVALID,
                            "the URL holds a credential, which is hidden and never sent" NEXT_STEP
                            "Ask for the content to be attached."));
    g_autofree char *trimmed = g_strstrip(g_strdup(text));
    bool has_scheme = g_regex_match(REGEX("(?i)\\A[a-z][a-z0-9+.-]*:(?![0-9]+(?:[/?#]|\\z))", 0), trimmed, 0, NULL);
    g_autofree char *escaped = g_uri_escape_string(trimmed, KEPT_IN_A_PATH, FALSE);
    g_autofree char *whole = g_strconcat(has_scheme ? "" : "https://", escaped, NULL);
    g_autoptr(Url) url = url_parse(whole, error);
    if (url && !g_str_has_prefix(url->scheme, "http"))
        return or_null(fail(error, ERROR_INVALID, "the URL must begin with https:// or http://"));
    if (url && url->has_login)
        return or_null(fail(error, ERROR_INVALID,
                            "the URL holds a user name or password, and none is ever sent" NEXT_STEP
                            "Ask for the content to be attached."));
    return url && respell(url, error) ? g_steal_pointer(&url) : NULL;
}

char *web_url_text(const Url *url)
{
    bool has_usual_port = url->port == (url->secure ? 443 : 80);
    int length = (int)(has_usual_port ? (size_t)(strrchr(url->origin, ':') - url->origin) : strlen(url->origin));
    return g_strdup_printf("%.*s%s", length, url->origin, url->path);
}

bool web_url_is_among(const Url *url, const json_t *links)
{
    for (size_t i = 0; i < json_array_size(links); i++) {
        g_autoptr(Url) link = web_url_parse(json_string_value(json_array_get(links, i)) ?: "", NULL);
        if (link && g_str_equal(link->origin, url->origin) && g_str_equal(link->path, url->path))
            return true;
    }
    return false;
}

bool web_admit(const WebRules *rules, const Url *url, AllowedHost *host, GError **error)
{
    const AllowedHost *listed = url->port > 0 ? allowlist_find(rules->allowed, url->host, (uint16_t)url->port) : NULL;
    *host = listed ? *listed : (AllowedHost){.host = url->host, .port = (uint16_t)url->port};
    if (host->internal && rules->no_internal) {
        g_propagate_error(error, g_error_copy(rules->no_internal));
        return fail_prefix(error, "%s is one of the team's own servers", url->host);
    }
    return listed || rules->is_typed ||
           fail(error, ERROR_HOST_NOT_ALLOWED,
                "%s:%d is not an allowed host, and no member has typed this exact address in the thread" NEXT_STEP
                "A member can paste the address here, or an admin can allow the host with `!allow %s:%d`.",
                url->host, url->port, url->host, url->port);
}

bool web_check_addresses(const AllowedHost *host, const Resolution *found, bool through_proxy, GError **error)
{
    return route_check_addresses(host, found, error) &&
           (found->count > 0 || through_proxy ||
            fail(error, ERROR_UNAVAILABLE, "no address of %s was found (%s)" NEXT_STEP "Check the name, or try again.",
                 host->host, found->failure));
}
