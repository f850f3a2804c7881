/* Hands a connection to a download-only host over to the downloader, as handover.h describes. */
#pragma once
#include "workspace/gateway/route.h"

/* Returns the gateway's end of the connection's own socket pair. -1 with no error means that the downloader is behind:
 * try again once GATEWAY_FD_DOWNLOADER is writable. */
int delegation_begin(const Gateway *gateway, json_t *entry, const Route *route, int client_fd, bool tls,
                     GError **error);

/* Records the refusals that have come on that socket. Returns false once the downloader is done with the connection. */
bool delegation_read_reports(Gateway *gateway, int fd, const char *host, uint16_t port);
