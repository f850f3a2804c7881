/* Decides whether a connection may go out, and to which addresses. Pure, given the resolver. */
#pragma once
#include "workspace/gateway/gateway.h"
#include "workspace/gateway/resolver.h"

typedef struct {
    Address addresses[RESOLVER_MAX_ADDRESSES]; /* with their ports, in the order to try them */
    size_t count;
    bool through_proxy; /* then they are the proxy's */
} Route;

/* Answers as resolver_ask does. */
typedef const Resolution *(*Resolve)(const char *host);

/* Returns false with no error while a look-up is still running. */
bool route_find(const Gateway *gateway, const char *host, uint16_t port, Resolve resolve, Route *route, GError **error);

/* One bad address refuses the host, since whoever runs its DNS chooses which one is tried. */
bool route_check_addresses(const AllowedHost *allowed, const Resolution *resolution, GError **error);

bool route_fail_unreachable(GError **error, const char *host, uint16_t port, const char *cause);
