#include "workspace/gateway/allowlist.h"

#include <string.h>

#include "base/json.h"
#include "workspace/gateway/hostname.h"

static bool parse_row(const json_t *row, AllowedHost *allowed, GError **error)
{
    const char *host = json_get_text(row, "host", "");
    const char *address = json_get_text(row, "address", NULL);
    int64_t port = json_get_int(row, "port", 0);
    Hostname name;
    if (!hostname_parse(host, strlen(host), &name))
        return fail(error, ERROR_INVALID, "'%.100s' is not a host name", host);
    if (port < 1 || port > UINT16_MAX)
        return fail(error, ERROR_INVALID, "the port of %s must be from 1 to 65535", name.text);
    if (address && !address_parse(address, &allowed->address))
        return fail(error, ERROR_INVALID, "'%.100s', given for %s, is not an IP address", address, name.text);
    allowed->host = g_strdup(name.text);
    allowed->port = (uint16_t)port;
    allowed->internal = json_get_bool(row, "internal", false);
    allowed->pinned = address != NULL;
    return true;
}

bool allowlist_replace(Allowlist *list, const json_t *rows, GError **error)
{
    allowlist_clear(list);
    list->hosts = g_new0(AllowedHost, json_array_size(rows));
    bool ok = json_is_array(rows) || fail(error, ERROR_INVALID, "the allowed hosts must be a list");
    for (size_t i = 0; i < json_array_size(rows); i++) {
        if (parse_row(json_array_get(rows, i), &list->hosts[list->count], ok ? error : NULL))
            list->count++;
        else
            ok = false;
    }
    return ok;
}

void allowlist_clear(Allowlist *list)
{
    for (size_t i = 0; i < list->count; i++)
        g_free(list->hosts[i].host);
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
