/* What the gateway's parts share: a workspace's rules, and the record of what they refused. */
#pragma once
#include "base/proxy.h"
#include "workspace/gateway/allowlist.h"
#include "workspace/gateway/hostname.h"

typedef struct {
    Allowlist allowed;
    Proxy *proxy;        /* NULL without one */
    GError *proxy_fault; /* set if the machine has one that we cannot use; then nothing goes out */
    /* Every allowed name has the same address, so a connection that names no host is put down to this one. */
    Hostname last_looked_up;
    json_t *blocked;
} Gateway;

/* Records a refusal for network.blocked, once for each host, port and code. Port 0 means that it is not known. */
void gateway_report(Gateway *gateway, const char *host, uint16_t port, const GError *why);

/* Such as "403 Forbidden". */
const char *gateway_refusal_status(const GError *why);

/* The whole HTTP reply for a refusal, after which the connection closes. */
char *gateway_http_refusal(const GError *why);

/* Sets the error for a host or port that is not on the list. */
bool gateway_fail_unlisted(GError **error, const char *host, uint16_t port);
void gateway_report_unlisted(Gateway *gateway, const char *host, uint16_t port);
