#include "workspace/gateway/delegation.h"

#include <arpa/inet.h>
#include <errno.h>

#include "base/channel.h"
#include "base/fd.h"
#include "base/frame.h"
#include "workspace/gateway/handover.h"
#include "workspace/gateway/passing.h"

enum { REPORTS_PER_TURN = 64 };

static char *format_addresses(const Route *route)
{
    GString *list = g_string_new(NULL);
    for (size_t i = 0; i < route->count; i++) {
        const Address *address = &route->addresses[i];
        bool v4 = address->any.sa_family == AF_INET;
        char text[INET6_ADDRSTRLEN];
        inet_ntop(address->any.sa_family, v4 ? (const void *)&address->v4.sin_addr : &address->v6.sin6_addr, text,
                  sizeof text);
        g_string_append_printf(list, v4 ? "%s%s" : "%s[%s]", i ? "," : "", text);
    }
    return g_string_free(list, FALSE);
}

int delegation_begin(const Gateway *gateway, json_t *entry, const Route *route, int client_fd, bool tls, GError **error)
{
    const Proxy *proxy = route->through_proxy ? gateway->proxy : NULL;
    g_autofree char *addresses = format_addresses(route);
    json_auto_t *origin =
        json_pack("{s:O, s:b, s:s, s:i, s:s}", "entry", entry, "tls", tls, "addresses", addresses, "proxy_port",
                  proxy ? proxy->port : 0, "proxy_header", proxy ? proxy->authorization : "");
    auto_fd int ours = -1, theirs = -1;
    if (!socket_pair_open(&ours, &theirs, error) || !frame_send(ours, origin, NULL, wait_seconds(0, NULL), error))
        return -1;
    if (passing_send(GATEWAY_FD_DOWNLOADER, (int[]){client_fd, theirs}, 2))
        return fd_steal(&ours);
    if (errno != EAGAIN)
        fail_errno(error, errno, "passing a connection to the downloader");
    return -1;
}

bool delegation_read_reports(Gateway *gateway, int fd, const char *host, uint16_t port)
{
    for (int i = 0; i < REPORTS_PER_TURN; i++) {
        ssize_t waiting = recv(fd, &(char){0}, 1, MSG_PEEK | MSG_DONTWAIT);
        if (waiting <= 0)
            return waiting < 0 && errno == EAGAIN;
        g_autoptr(GBytes) bytes = NULL;
        json_auto_t *report = frame_receive(fd, 0, &bytes, wait_seconds(1, NULL), NULL);
        if (!report)
            return false;
        g_autoptr(GError) why = NULL;
        fail_from_json(&why, report);
        gateway_report(gateway, host, port, why);
    }
    return true;
}
