/* The machine's own upstream HTTP proxy. Pure. */
#pragma once
#include <stdint.h>

#include "base/error.h"

typedef struct {
    char *host;
    uint16_t port;
    char *authorization; /* a whole header line, or empty */
    char *no_proxy;      /* may be NULL */
} Proxy;

/* `url` and `no_proxy` are written as in the usual environment variables; `no_proxy` may be NULL. */
Proxy *proxy_parse(const char *url, const char *no_proxy, GError **error);
void proxy_free(Proxy *proxy);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Proxy, proxy_free)

/* False for a NULL proxy, and for a host that no_proxy lists. */
bool proxy_carries(const Proxy *proxy, const char *host, uint16_t port);

char *proxy_connect_request(const Proxy *proxy, const char *host, uint16_t port);

/* The size of the reply's head, or 0 while it is incomplete. `*status` is 0 if the reply is not HTTP. */
size_t proxy_parse_reply(const uint8_t *data, size_t size, int *status);
