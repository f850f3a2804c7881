/* One session's connection between the service and a host: a socket whose bytes travel through JetStream, in order
 * and once. docs/reference/protocols.md has the format. */
#pragma once
#include "workspace/cluster/bus.h"

enum {
    TRANSPORT_MAX_MESSAGE = 128 << 10,
    TRANSPORT_WINDOW = 64, /* pieces that may be on their way */
};

/* The rest of the timeout is the host's time to end its sandboxes in. */
#define HOST_SHARE_OF_TIMEOUT 0.8

typedef struct Transport Transport;

typedef struct {
    const char *host;
    bool is_host; /* which end this is */
    int64_t session;
    int64_t timeout_s; /* the silence after which the service gives the host up; the host gives up sooner */
} TransportSpec;

/* `*socket_fd` is the caller's end. The bus must outlive the transport. */
Transport *transport_open(Bus *bus, const TransportSpec *spec, int *socket_fd, GError **error);
void transport_free(Transport *transport);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Transport, transport_free)

/* Whether the other end has been heard from by the end of the wait. */
bool transport_await_peer(Transport *transport, Wait wait);

/* Blocks until the transport breaks, falls silent or the wait ends, and sets the cause. The socket is then shut down.
 */
void transport_await_end(Transport *transport, Wait wait, GError **cause);

/* How often each end sends a heartbeat. */
double transport_heartbeat_s(int64_t timeout_s);

/* A random positive number, for a session or a request to join. */
int64_t transport_new_id(void);
