#include "workspace/lanes/registry.h"

#include <string.h>

#include "base/error.h"
#include "base/http/url.h"
#include "base/json.h"

enum { MAX_URL = 2000, MAX_AUTHORIZATION = 8000, HTTPS_PORT = 443, HTTP_PORT = 80 };

static bool matches(const char *pattern, const char *text)
{
    g_autofree char *whole = g_strdup_printf("\\A(?:%s)\\z", pattern);
    return g_regex_match_simple(whole, text, 0, 0);
}

static bool check_url(const Url *url, GError **error)
{
    if (!g_str_has_prefix(url->scheme, "http"))
        return fail(error, ERROR_INVALID, "a registry's address must begin with https:// or http://");
    if (g_hostname_is_ip_address(url->host) || url_host_is_loopback(url->host))
        return fail(error, ERROR_INVALID,
                    "workspaces reach hosts by name, and the registry is at %s" NEXT_STEP
                    "Give it another name, in /etc/hosts for example, and use that.",
                    url->host);
    if (!matches("[a-z0-9_-]+(\\.[a-z0-9_-]+)*", url->host))
        return fail(error, ERROR_INVALID, "'%.100s' is not a host's name", url->host);
    return matches("[A-Za-z0-9/._~%@:+=-]*", url->path) ||
           fail(error, ERROR_INVALID, "the registry's path holds a character that needs escaping");
}

/* A token in a known form, one where registries put theirs, or one that is plainly random. Taking a name for a token
 * would put the stand-in into lock files, so a UUID or a long word is not enough. */
static bool is_token(const char *before, const char *segment)
{
    g_autofree char *masked = secret_mask(segment);
    return !g_str_equal(masked, segment) || (matches("t|auth", before) && matches(".{16,}", segment)) ||
           matches(".*(?=([A-Za-z]*[0-9]){4})(?=[0-9]*[A-Za-z])[A-Za-z0-9]{20}.*", segment) ||
           matches("(?=.*[0-9])(?=(.*[a-z][A-Z]){2}).{16,}", segment);
}

/* Returns the path with stand-ins. Adds to the login the two forms of the part that ends with the last token. */
static char *hide_tokens(const char *path, json_t *login)
{
    g_auto(GStrv) segments = g_strsplit(path, "/", -1);
    g_autoptr(GString) shown = g_string_new(NULL), real = g_string_new(NULL);
    for (guint i = 1; segments[0] && segments[i]; i++) {
        bool secret = is_token(segments[i - 1], segments[i]);
        g_string_append_printf(shown, "/%s", secret ? TOKEN_STAND_IN : segments[i]);
        g_string_append_printf(real, "/%s", segments[i]);
        if (!secret)
            continue;
        json_object_set_new(login, "path", json_sprintf("%s/", shown->str));
        json_object_set_new(login, "secret_path", json_sprintf("%s/", real->str));
        json_object_set_new(login, "token", json_text(segments[i]));
    }
    return g_string_free(g_steal_pointer(&shown), FALSE);
}

Secret *registry_basic(const char *user, const char *password)
{
    g_autoptr(Secret) pair = g_strconcat(user, ":", password, NULL);
    g_autoptr(Secret) encoded = g_base64_encode((const guchar *)pair, strlen(pair));
    return g_strconcat("Basic ", encoded, NULL);
}

char *registry_split(const char *typed, const char *authorization, Secret **login, GError **error)
{
    if (strlen(typed) > MAX_URL || (authorization && strlen(authorization) > MAX_AUTHORIZATION))
        return or_null(fail(error, ERROR_TOO_LARGE, "a registry's address may have %d bytes, and its token %d", MAX_URL,
                            MAX_AUTHORIZATION));
    if (authorization && !matches("[ -~]+", authorization))
        return or_null(fail(error, ERROR_INVALID, "a registry's token must be one line of ASCII"));
    g_autoptr(Url) url = url_parse(typed, error);
    if (!url)
        return NULL;
    url->path[strcspn(url->path, "?")] = '\0';
    if (!check_url(url, error))
        return NULL;
    g_autoptr(Secret) user = NULL, password = NULL;
    url_get_login(typed, &user, &password);
    g_autoptr(Secret) basic = user ? registry_basic(user, password ?: "") : NULL;
    json_auto_t *found = json_pack("{s:s*}", "authorization", authorization ?: basic);
    g_autofree char *path = hide_tokens(url->path, found);
    if (json_object_size(found))
        *login = json_format(found);
    if (url->port == (url->secure ? HTTPS_PORT : HTTP_PORT))
        return g_strconcat(url->scheme, "://", url->host, path, NULL);
    return g_strconcat(url->origin, path, NULL);
}

void registry_register_login(const char *login)
{
    json_auto_t *parsed = json_parse_own(login, strlen(login), NULL);
    const char *authorization = json_get_text(parsed, "authorization", ""), *space = strrchr(authorization, ' ');
    secret_register(space ? space + 1 : authorization);
    secret_register(json_get_text(parsed, "token", ""));
}

json_t *registry_from_answer(const Lane *lane, const char *line, Secret **login, GError **error)
{
    g_auto(GStrv) parts = g_strsplit(line, "\t", 3);
    const char *scope = parts[0] && parts[1] && *parts[1] ? parts[1] : NULL;
    const char *authorization = g_strv_length(parts) == 3 && *g_strstrip(parts[2]) ? parts[2] : NULL;
    g_autofree char *url = registry_split(parts[0] ? g_strstrip(parts[0]) : "", authorization, login, error);
    json_auto_t *record = url ? json_pack("{s:s, s:s}", "lane", lane->name, "url", url) : NULL;
    if (record && scope)
        json_object_set_new(record, "scope", json_text(scope));
    if (record && registry_parse(record, &(Registry){0}, error))
        return json_steal(&record);
    return or_null(fail_prefix(error, "a registry that %s names", lane->program));
}

bool registry_parse(const json_t *record, Registry *out, GError **error)
{
    static const Field fields[] = {
        FIELD(Registry, lane, TEXT, REQUIRED),    FIELD(Registry, url, TEXT, REQUIRED),
        FIELD(Registry, scope, TEXT, OPTIONAL),   FIELD(Registry, agent, TEXT, OPTIONAL),
        FIELD(Registry, address, TEXT, OPTIONAL), {0},
    };
    *out = (Registry){0};
    g_autoptr(Url) url = message_parse(record, fields, out, error) ? url_parse(out->url, error) : NULL;
    if (!url || !check_url(url, error))
        return false;
    if (url->has_login || !matches("[A-Za-z0-9/._~%@:+=-]*", out->url))
        return fail(error, ERROR_INVALID, "a registry's address may hold no login here, and nothing after its path");
    const Lane *lane = lane_find(out->lane);
    if (!lane)
        return fail(error, ERROR_INVALID, "'%.64s' is not a package lane, such as npm", out->lane);
    if (out->scope && !(lane->scope_pattern && matches(lane->scope_pattern, out->scope)))
        return fail(error, ERROR_INVALID, "for %s, the scope must be %s", lane->name,
                    lane->scope_example ?: "left out");
    return true;
}

void registries_add(GArray *registries, const json_t *records)
{
    Registry registry;
    for (size_t i = 0; i < json_array_size(records); i++)
        if (registry_parse(json_array_get(records, i), &registry, NULL))
            g_array_append_val(registries, registry);
}

char *registry_host(const Registry *registry)
{
    g_autoptr(Url) url = url_parse(registry->url, NULL);
    return g_strdup_printf("%s:%d", url->host, url->port);
}

/* The machine's clients or an admin named it, so it may be a company's mirror on a private address. */
static json_t *ensure_host(json_t *hosts, const char *host_and_port)
{
    const char *colon = host_and_port ? strrchr(host_and_port, ':') : NULL;
    guint64 port = 0;
    if (!colon || !g_ascii_string_to_unsigned(colon + 1, 10, 1, G_MAXUINT16, &port, NULL))
        return NULL;
    g_autofree char *name = g_strndup(host_and_port, (size_t)(colon - host_and_port));
    for (size_t i = 0; i < json_array_size(hosts); i++) {
        json_t *known = json_array_get(hosts, i);
        if (g_str_equal(json_get_text(known, "host", ""), name) && json_get_int(known, "port", 0) == (int64_t)port) {
            json_object_set_new(known, "internal", json_true());
            return known;
        }
    }
    json_t *entry =
        json_pack("{s:s, s:i, s:b, s:b}", "host", name, "port", (int)port, "internal", true, "download_only", true);
    return json_array_append_new(hosts, entry) == 0 ? entry : NULL;
}

void gateway_hosts_add(json_t *hosts, const char *host_and_port)
{
    ensure_host(hosts, host_and_port);
}

/* Registries keep their files anywhere on their origin. A forge also keeps its repositories there, which the same
 * token may open, so there it goes only to the packages of that owner or project. */
static char *widest_path(const char *path)
{
    g_autoptr(GRegex) forge = g_regex_new("^.*?/api/(packages/[^/]+|v4/(.+/)?packages)/", 0, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    return g_regex_match(forge, path, 0, &match) ? g_match_info_fetch(match, 0) : g_strdup("/");
}

/* A later registry's login replaces an earlier one's under the same path. */
static void add_credential(json_t *entry, const Url *url, const char *path, const char *authorization,
                           const char *secret_path)
{
    if (!authorization && !secret_path)
        return;
    if (!json_object_get(entry, "credentials"))
        json_object_set_new(entry, "credentials", json_array());
    json_t *credentials = json_object_get(entry, "credentials");
    for (size_t i = json_array_size(credentials); i > 0; i--)
        if (g_str_equal(json_get_text(json_array_get(credentials, i - 1), "path", ""), path))
            json_array_remove(credentials, i - 1);
    json_array_append_new(credentials, json_pack("{s:s, s:s, s:s*, s:s*}", "scheme", url->scheme, "path", path,
                                                 "authorization", authorization, "secret_path", secret_path));
}

void gateway_hosts_add_registry(json_t *hosts, const Registry *registry)
{
    g_autofree char *host = registry_host(registry);
    json_t *entry = ensure_host(hosts, host);
    if (entry && registry->address)
        json_object_set_new(entry, "address", json_string(registry->address));
    if (!registry->login || !json_get_bool(entry, "download_only", false))
        return;
    json_auto_t *login = json_parse_own(registry->login, strlen(registry->login), NULL);
    const char *authorization = json_get_text(login, "authorization", NULL);
    const char *secret_path = json_get_text(login, "secret_path", NULL);
    g_autoptr(Url) url = url_parse(registry->url, NULL);
    /* Its own path keeps its login apart from that of another registry on the origin. */
    g_autofree char *own = g_strconcat(url->path, g_str_has_suffix(url->path, "/") ? "" : "/", NULL);
    g_autofree char *widest = widest_path(own);
    add_credential(entry, url, widest, authorization, NULL);
    add_credential(entry, url, secret_path ? json_get_text(login, "path", own) : own, authorization, secret_path);
}
