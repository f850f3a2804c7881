#include "bot/chat/slack/tunnel.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>

enum { MAX_REPLY_BYTES = 16384 };

static bool send_request(int fd, const char *text, Wait wait, GError **error)
{
    while (*text) {
        if (!wait_fd(fd, POLLOUT, wait, error))
            return false;
        ssize_t count = send(fd, text, strlen(text), MSG_DONTWAIT | MSG_NOSIGNAL);
        if (count < 0 && errno != EAGAIN)
            return fail(error, ERROR_UNAVAILABLE, "the proxy could not be reached");
        text += MAX(count, 0);
    }
    return true;
}

/* Nothing follows the head of a reply that agrees, since in TLS the client speaks first. */
static bool read_status(int fd, int *status, Wait wait, GError **error)
{
    uint8_t reply[MAX_REPLY_BYTES];
    size_t size = 0;
    do {
        if (!wait_fd(fd, POLLIN, wait, error))
            return false;
        ssize_t count = recv(fd, reply + size, sizeof reply - size, MSG_DONTWAIT);
        if (count == 0 || (count < 0 && errno != EAGAIN))
            return fail(error, ERROR_UNAVAILABLE, "the proxy gave no answer");
        size += (size_t)MAX(count, 0);
    } while (proxy_parse_reply(reply, size, status) == 0);
    return true;
}

bool tunnel_open(int fd, const Proxy *proxy, const Url *url, Wait wait, GError **error)
{
    g_autofree char *request = proxy_connect_request(proxy, url->host, (uint16_t)url->port);
    int status = 0;
    return send_request(fd, request, wait, error) && read_status(fd, &status, wait, error) &&
           (status / 100 == 2 || fail(error, ERROR_UNAVAILABLE, "the proxy answered %d", status));
}
