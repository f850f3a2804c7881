/* Where one connection's requests go, as the gateway has decided it. Pure. */
#pragma once
#include "workspace/gateway/allowlist.h"

typedef struct {
    AllowedHost allowed;
    bool tls;           /* on both sides: a request leaves in the scheme that it came in */
    char *addresses;    /* "A,B", in the order to try them; the proxy's if there is one */
    int64_t proxy_port; /* 0 without a proxy */
    char *proxy_header; /* a Proxy-Authorization header, or NULL */
} Origin;

/* From the message that handover.h describes. */
G_GNUC_WARN_UNUSED_RESULT bool origin_parse(const json_t *message, Origin *out, GError **error);
void origin_clear(Origin *origin);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Origin, origin_clear)
