#include "workspace/gateway/relay.h"

#include <errno.h>
#include <glib.h>
#include <sys/socket.h>

enum { CHUNKS_PER_TURN = 16 };

static uint8_t chunk[1 << 16];

ssize_t relay_peek(int fd, size_t limit, const uint8_t **data)
{
    *data = chunk;
    return recv(fd, chunk, MIN(limit, sizeof chunk), MSG_PEEK);
}

void relay_discard(int fd, size_t size)
{
    recv(fd, chunk, MIN(size, sizeof chunk), MSG_TRUNC);
}

RelayState relay_pump(int from, int to)
{
    for (int i = 0; i < CHUNKS_PER_TURN; i++) {
        ssize_t size = recv(from, chunk, sizeof chunk, MSG_PEEK);
        if (size < 0)
            return errno == EAGAIN ? RELAY_WAITING : RELAY_SENDER_GONE;
        if (size == 0) {
            shutdown(to, SHUT_WR);
            return RELAY_ENDED;
        }
        ssize_t sent = send(to, chunk, (size_t)size, MSG_NOSIGNAL);
        if (sent < 0)
            return errno == EAGAIN ? RELAY_WAITING : RELAY_RECEIVER_GONE;
        relay_discard(from, (size_t)sent);
    }
    return RELAY_MORE;
}
