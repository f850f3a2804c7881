#include "workspace/gateway/downloader/origin.h"

#include "base/text.h"
#include "workspace/protocol/message.h"

typedef struct {
    json_t *entry;
    bool tls;
    const char *addresses, *proxy_header;
    int64_t proxy_port;
} OriginMessage;

static const Field fields[] = {
    FIELD(OriginMessage, entry, OBJECT, REQUIRED),      FIELD(OriginMessage, tls, BOOL, REQUIRED),
    FIELD(OriginMessage, addresses, TEXT, REQUIRED),    FIELD(OriginMessage, proxy_port, NUMBER, REQUIRED),
    FIELD(OriginMessage, proxy_header, TEXT, REQUIRED), {0},
};

bool origin_parse(const json_t *message, Origin *out, GError **error)
{
    OriginMessage given = {0};
    *out = (Origin){0};
    if (!message_parse(message, fields, &given, error) || !allowed_host_parse(given.entry, &out->allowed, error))
        return false;
    out->tls = given.tls;
    out->addresses = g_strdup(given.addresses);
    out->proxy_port = given.proxy_port;
    out->proxy_header = text_is_empty(given.proxy_header) ? NULL : g_strchomp(g_strdup(given.proxy_header));
    return true;
}

void origin_clear(Origin *origin)
{
    allowed_host_clear(&origin->allowed);
    g_clear_pointer(&origin->addresses, g_free);
    g_clear_pointer(&origin->proxy_header, g_free);
}
