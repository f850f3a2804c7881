/* The hosts that a workspace may reach. Pure. */
#pragma once
#include "base/error.h"
#include "workspace/gateway/address.h"

typedef struct {
    char *host;
    uint16_t port;
    bool internal;
    bool pinned; /* to `address`, instead of being looked up */
    Address address;
} AllowedHost;

typedef struct {
    AllowedHost *hosts;
    size_t count;
} Allowlist;

/* Replaces the list from [{"host", "port", "internal", "address"}]. A faulty row is left out and is the error; the
 * others still apply, so that a host that was removed is always gone. */
bool allowlist_replace(Allowlist *list, const json_t *rows, GError **error);
void allowlist_clear(Allowlist *list);

/* Port 0 matches any. */
const AllowedHost *allowlist_find(const Allowlist *list, const char *host, uint16_t port);
