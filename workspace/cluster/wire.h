/* One session's connection between the service and a host: a socket whose bytes travel through JetStream, in order
 * and once. docs/protocol.md has the format. */
#pragma once
#include "workspace/cluster/bus.h"

enum {
    WIRE_MAX_MESSAGE = 128 << 10,
    WIRE_WINDOW = 64, /* pieces that may be on their way */
};

typedef struct Wire Wire;

typedef struct {
    const char *host;
    bool is_host; /* which end this is */
    int64_t session;
    int64_t timeout_s; /* the silence after which the service gives the host up; the host gives up sooner */
} WireSpec;

/* `*socket_fd` is the caller's end. The bus must outlive the wire. */
Wire *wire_open(Bus *bus, const WireSpec *spec, int *socket_fd, GError **error);
void wire_free(Wire *wire);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Wire, wire_free)

/* Whether the other end has been heard from by the end of the wait. */
bool wire_await_peer(Wire *wire, Wait wait);

/* Blocks until the wire breaks, falls silent or the wait ends, and sets the cause. The socket is then shut down. */
void wire_await_end(Wire *wire, Wait wait, GError **cause);

/* How often each end gives a sign of life. */
double wire_beat_s(int64_t timeout_s);

/* A random positive number, for a session or a request to join. */
int64_t wire_new_id(void);
