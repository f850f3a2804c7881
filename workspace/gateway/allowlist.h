/* The hosts that a workspace may reach. Pure. */
#pragma once
#include "base/error.h"
#include "workspace/gateway/address.h"

/* What the gateway adds to the requests for one private registry. */
typedef struct {
    bool tls;                  /* the scheme that it is for */
    const char *path;          /* what the workspace's requests begin with; it begins and ends with a slash */
    const char *authorization; /* the header's value, or NULL */
    const char *secret_path;   /* what replaces `path`, or NULL */
} OriginCredential;

typedef struct {
    char *host;
    uint16_t port;
    bool internal;
    bool pinned; /* to `address`, instead of being looked up */
    Address address;
    bool download_only;
    OriginCredential *credentials;
    size_t credential_count;
    json_t *entry; /* what it was parsed from */
} AllowedHost;

/* From {"host", "port", "internal"?, "address"?, "download_only"?, "credentials"?: [{"scheme", "path",
 * "authorization"?, "secret_path"?}]}. A host with credentials is always download-only. */
G_GNUC_WARN_UNUSED_RESULT bool allowed_host_parse(json_t *entry, AllowedHost *allowed, GError **error);
void allowed_host_clear(AllowedHost *allowed);

typedef struct {
    AllowedHost *hosts;
    size_t count;
} Allowlist;

/* Replaces the list from an array of entries. A faulty one is left out and is the error; the
 * others still apply, so that a host that was removed is always gone. */
bool allowlist_replace(Allowlist *list, const json_t *rows, GError **error);
void allowlist_clear(Allowlist *list);

/* Port 0 matches any. */
const AllowedHost *allowlist_find(const Allowlist *list, const char *host, uint16_t port);
