#include "workspace/gateway/allowlist.h"

#include <string.h>

#include "base/error.h"
#include "workspace/gateway/hostname.h"
#include "workspace/protocol/message.h"

typedef struct {
    const char *host, *address;
    int64_t port;
    bool internal, download_only;
    json_t *credentials;
} HostRow;

static const Field row_fields[] = {
    FIELD(HostRow, host, TEXT, REQUIRED),
    FIELD(HostRow, port, NUMBER, REQUIRED),
    FIELD(HostRow, address, TEXT, OPTIONAL),
    FIELD(HostRow, internal, BOOL, OPTIONAL),
    FIELD(HostRow, download_only, BOOL, OPTIONAL),
    FIELD(HostRow, credentials, ARRAY, OPTIONAL),
    {0},
};

typedef struct {
    const char *scheme, *path, *authorization, *secret_path;
} CredentialRow;

static const Field credential_fields[] = {
    FIELD(CredentialRow, scheme, TEXT, REQUIRED),
    FIELD(CredentialRow, path, TEXT, REQUIRED),
    FIELD(CredentialRow, authorization, TEXT, OPTIONAL),
    FIELD(CredentialRow, secret_path, TEXT, OPTIONAL),
    {0},
};

static bool is_printable_without(const char *text, const char *forbidden)
{
    while (g_ascii_isprint(*text) && !strchr(forbidden, *text))
        text++;
    return !*text;
}

static bool is_folder(const char *path)
{
    return path[0] == '/' && g_str_has_suffix(path, "/") && is_printable_without(path, " ?#");
}

/* Its values go into requests as they are, and into no message. */
static bool parse_credential(const json_t *row, OriginCredential *credential, GError **error)
{
    CredentialRow given = {0};
    if (!message_parse(row, credential_fields, &given, error))
        return false;
    *credential =
        (OriginCredential){g_str_equal(given.scheme, "https"), given.path, given.authorization, given.secret_path};
    if (!credential->tls && !g_str_equal(given.scheme, "http"))
        return fail(error, ERROR_INVALID, "its scheme must be http or https");
    if (!is_folder(given.path) || (given.secret_path && !is_folder(given.secret_path)))
        return fail(error, ERROR_INVALID, "its paths must be URL paths that begin and end with a slash");
    return !given.authorization || is_printable_without(given.authorization, "") ||
           fail(error, ERROR_INVALID, "its token has a character that a header may not have");
}

static bool parse_credentials(const json_t *rows, AllowedHost *allowed, GError **error)
{
    allowed->credential_count = json_array_size(rows);
    allowed->credentials = g_new0(OriginCredential, allowed->credential_count);
    for (size_t i = 0; i < allowed->credential_count; i++)
        if (!parse_credential(json_array_get(rows, i), &allowed->credentials[i], error))
            return fail_prefix(error, "a credential for %s", allowed->host);
    return true;
}

bool allowed_host_parse(json_t *entry, AllowedHost *allowed, GError **error)
{
    HostRow given = {0};
    *allowed = (AllowedHost){0};
    if (!message_parse(entry, row_fields, &given, error))
        return fail_prefix(error, "an allowed host");
    Hostname name;
    if (!hostname_parse(given.host, strlen(given.host), &name))
        return fail(error, ERROR_INVALID, "'%.100s' is not a host name", given.host);
    if (given.port < 1 || given.port > UINT16_MAX)
        return fail(error, ERROR_INVALID, "the port of %s must be from 1 to 65535", name.text);
    if (given.address && !address_parse(given.address, &allowed->address))
        return fail(error, ERROR_INVALID, "'%.100s', given for %s, is not an IP address", given.address, name.text);
    allowed->host = g_strdup(name.text);
    allowed->port = (uint16_t)given.port;
    allowed->internal = given.internal;
    allowed->pinned = given.address != NULL;
    allowed->download_only = given.download_only || json_array_size(given.credentials) > 0;
    allowed->entry = json_incref(entry);
    if (parse_credentials(given.credentials, allowed, error))
        return true;
    allowed_host_clear(allowed);
    return false;
}

void allowed_host_clear(AllowedHost *allowed)
{
    g_free(allowed->host);
    g_free(allowed->credentials);
    json_decref(allowed->entry);
    *allowed = (AllowedHost){0};
}

bool allowlist_replace(Allowlist *list, const json_t *rows, GError **error)
{
    allowlist_clear(list);
    list->hosts = g_new0(AllowedHost, json_array_size(rows));
    bool ok = json_is_array(rows) || fail(error, ERROR_INVALID, "the allowed hosts must be a list");
    for (size_t i = 0; i < json_array_size(rows); i++) {
        if (allowed_host_parse(json_array_get(rows, i), &list->hosts[list->count], ok ? error : NULL))
            list->count++;
        else
            ok = false;
    }
    return ok;
}

void allowlist_clear(Allowlist *list)
{
    for (size_t i = 0; i < list->count; i++)
        allowed_host_clear(&list->hosts[i]);
    g_free(list->hosts);
    *list = (Allowlist){0};
}

const AllowedHost *allowlist_find(const Allowlist *list, const char *host, uint16_t port)
{
    for (size_t i = 0; i < list->count; i++)
        if (g_str_equal(list->hosts[i].host, host) && (port == 0 || list->hosts[i].port == port))
            return &list->hosts[i];
    return NULL;
}
