#include "bot/mcp/discovery.h"

#include <string.h>

#include "base/error.h"
#include "base/http/url.h"
#include "base/json.h"
#include "bot/mcp/headers.h"
#include "bot/mcp/oauth.h"

#define RESOURCE_DOCUMENT "/.well-known/oauth-protected-resource"
#define OAUTH_DOCUMENT "/.well-known/oauth-authorization-server"
#define OPENID_DOCUMENT "/.well-known/openid-configuration"
#define USE_A_TOKEN NEXT_STEP "Ask the server's owner, or add it with a token and `--token-stdin`."

enum { MAX_ADDRESS = 2048 };

void mcp_discovery_clear(McpDiscovery *found)
{
    json_decref(found->of_resource);
    json_decref(found->of_issuer);
}

/* Without its query or a slash at its end. */
static char *bare_path(const Url *url)
{
    size_t length = strcspn(url->path, "?");
    return g_strndup(url->path, length - (length > 0 && url->path[length - 1] == '/'));
}

bool mcp_resource_covers(const char *resource, const char *url)
{
    g_autoptr(Url) wide = url_parse(resource, NULL), narrow = url_parse(url, NULL);
    if (!wide || !narrow || !g_str_equal(wide->origin, narrow->origin) || strchr(resource, '#'))
        return false;
    g_autofree char *start = bare_path(wide), *path = bare_path(narrow);
    return g_str_has_prefix(path, start) && (!path[strlen(start)] || path[strlen(start)] == '/');
}

/* Sets `*document` to the first of the addresses that has a JSON object, or leaves it NULL. */
static bool fetch_first(const McpLogin *login, char *const *urls, json_t **document, Wait wait, GError **error)
{
    for (; *urls && !*document; urls++) {
        g_autoptr(HttpResponse) response = oauth_fetch(login, *urls, NULL, wait, error);
        if (!response)
            return false;
        json_auto_t *json = response->status == 200 ? http_json(response) : NULL;
        *document = json_is_object(json) ? json_steal(&json) : NULL;
    }
    return true;
}

static bool fetch_resource(const McpLogin *login, McpDiscovery *found, Wait wait, GError **error)
{
    g_autoptr(Url) server = url_parse(login->url, error);
    if (!server)
        return false;
    g_autofree char *path = bare_path(server), *at_root = g_strconcat(server->origin, RESOURCE_DOCUMENT, NULL);
    g_autofree char *at_path = g_strconcat(at_root, path, NULL);
    char *urls[] = {login->metadata_url, at_path, *path ? at_root : NULL, NULL};
    if (!fetch_first(login, urls + !login->metadata_url, &found->of_resource, wait, error))
        return false;
    found->resource = found->of_resource ? json_get_text(found->of_resource, "resource", "") : login->url;
    found->scopes = json_object_get(found->of_resource, "scopes_supported");
    /* Or a server could have a token for another service sent to itself. */
    return mcp_resource_covers(found->resource, login->url) ||
           fail(error, ERROR_INVALID, "its OAuth metadata is about another server than this one" USE_A_TOKEN);
}

static bool fetch_issuer(const McpLogin *login, const char *issuer, McpDiscovery *found, Wait wait, GError **error)
{
    g_autoptr(Url) url = url_parse(issuer, NULL);
    if (!url)
        return fail(error, ERROR_INVALID, "its OAuth metadata names no authorization server" USE_A_TOKEN);
    g_autofree char *path = bare_path(url), *oauth = g_strconcat(url->origin, OAUTH_DOCUMENT, path, NULL);
    g_autofree char *openid = g_strconcat(url->origin, OPENID_DOCUMENT, path, NULL);
    g_autofree char *appended = *path ? g_strconcat(url->origin, path, OPENID_DOCUMENT, NULL) : NULL;
    return fetch_first(login, (char *[]){oauth, openid, appended, NULL}, &found->of_issuer, wait, error) &&
           (found->of_issuer ||
            fail(error, ERROR_NOT_FOUND, "it publishes no OAuth metadata at %s" USE_A_TOKEN, url->origin));
}

/* Real servers differ from their issuers in a slash at the end. */
static bool is_same_issuer(const char *first, const char *second)
{
    g_autoptr(Url) one = url_parse(first, NULL), other = url_parse(second, NULL);
    g_autofree char *path = one ? bare_path(one) : NULL, *other_path = other ? bare_path(other) : NULL;
    return one && other && g_str_equal(one->origin, other->origin) && g_str_equal(path, other_path);
}

/* A browser will open one of them, so no other scheme will do. */
static bool is_endpoint(const char *text)
{
    g_autoptr(Url) url = mcp_is_visible_ascii(text, MAX_ADDRESS) ? url_parse_safe(text, NULL) : NULL;
    return url && g_str_has_prefix(url->scheme, "http") && !url->has_login && !strchr(text, '#');
}

bool mcp_discovery_read(McpDiscovery *found, const char *expected, GError **error)
{
    const json_t *document = found->of_issuer;
    found->issuer = json_get_text(document, "issuer", "");
    found->authorization_endpoint = json_get_text(document, "authorization_endpoint", "");
    found->token_endpoint = json_get_text(document, "token_endpoint", "");
    found->registration_endpoint = json_get_text(document, "registration_endpoint", NULL);
    found->auth_methods = json_object_get(document, "token_endpoint_auth_methods_supported");
    found->offers_offline_access = json_array_has_text(json_object_get(document, "scopes_supported"), "offline_access");
    found->sends_iss = json_get_bool(document, "authorization_response_iss_parameter_supported", false);
    if (!is_same_issuer(found->issuer, expected))
        return fail(error, ERROR_INVALID, "the metadata of its authorization server names another issuer" USE_A_TOKEN);
    if (!is_endpoint(found->authorization_endpoint) || !is_endpoint(found->token_endpoint))
        return fail(error, ERROR_INVALID, "its authorization server names an endpoint that is not https" USE_A_TOKEN);
    return json_array_has_text(json_object_get(document, "code_challenge_methods_supported"), "S256") ||
           fail(error, ERROR_INVALID, "its authorization server does not offer PKCE with S256" USE_A_TOKEN);
}

bool mcp_discover(const McpLogin *login, McpDiscovery *found, Wait wait, GError **error)
{
    if (!fetch_resource(login, found, wait, error))
        return false;
    /* In revision 2025-03-26, the server itself is the authorization server. */
    g_autoptr(Url) server = url_parse(login->url, NULL);
    const json_t *named = json_array_get(json_object_get(found->of_resource, "authorization_servers"), 0);
    const char *issuer = found->of_resource ? json_string_value(named) ?: "" : server->origin;
    return fetch_issuer(login, issuer, found, wait, error) && mcp_discovery_read(found, issuer, error);
}
