#include "workspace/gateway/allowlist.h"

#include <string.h>

#include "base/error.h"
#include "workspace/gateway/hostname.h"
#include "workspace/protocol/message.h"

typedef struct {
    const char *host, *address;
    int64_t port;
    bool internal;
} HostRow;

static const Field row_fields[] = {
    FIELD(HostRow, host, TEXT, REQUIRED),
    FIELD(HostRow, port, NUMBER, REQUIRED),
    FIELD(HostRow, address, TEXT, OPTIONAL),
    FIELD(HostRow, internal, BOOL, OPTIONAL),
    {0},
};

static bool parse_row(const json_t *row, AllowedHost *allowed, GError **error)
{
    HostRow given = {0};
    if (!message_parse(row, row_fields, &given, error))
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
