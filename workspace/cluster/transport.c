#include "workspace/cluster/transport.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/socket.h>

#include "base/channel.h"
#include "base/error.h"
#include "base/fd.h"
#include "base/lock.h"
#include "base/task.h"
#include "base/text.h"
#include "workspace/cluster/subjects.h"

enum { BEATS_PER_TIMEOUT = 15, MAX_BEAT_S = 3, MAX_STORE_S = 4, LISTEN_S = 60 };
#define RETRY_PAUSE_S 0.1

/* Sent big-endian. Bytes follow it, or nothing in a heartbeat. */
typedef struct {
    int64_t session;
    int64_t sent;     /* pieces before this message */
    int64_t received; /* pieces that its sender has had */
    int64_t clock;    /* the host's; the service repeats the latest that it has seen */
} Header;

struct Transport {
    Bus *bus;
    bool is_host;
    int64_t session, timeout_s;
    char *subject;
    natsSubscription *incoming;
    int fd, wake_fd;
    Cancel *heard, *ended;
    Task *sender, *receiver;

    pthread_mutex_t lock;
    int64_t sent, confirmed;    /* pieces that we have stored, and that the peer has had */
    int64_t received, reported; /* pieces that we have had, and have told the peer of */
    int64_t host_clock;
    int64_t expires_us;
};

double transport_heartbeat_s(int64_t timeout_s)
{
    return MIN((double)timeout_s / BEATS_PER_TIMEOUT, MAX_BEAT_S);
}

int64_t transport_new_id(void)
{
    g_autofree char *digits = text_random_hex(7);
    return g_ascii_strtoll(digits, NULL, 16) + 1;
}

static int64_t timeout_us(const Transport *transport)
{
    return (int64_t)((double)transport->timeout_s * G_USEC_PER_SEC * (transport->is_host ? HOST_SHARE_OF_TIMEOUT : 1));
}

static Header swap_byte_order(Header header)
{
    return (Header){GINT64_TO_BE(header.session), GINT64_TO_BE(header.sent), GINT64_TO_BE(header.received),
                    GINT64_TO_BE(header.clock)};
}

static Header next_header(Transport *transport, bool has_piece)
{
    HOLD(&transport->lock);
    Header header = {transport->session, transport->sent, transport->received,
                     transport->is_host ? g_get_monotonic_time() : transport->host_clock};
    transport->sent += has_piece;
    transport->reported = transport->received;
    return swap_byte_order(header);
}

static bool window_is_open(Transport *transport)
{
    HOLD(&transport->lock);
    return transport->sent - transport->confirmed < TRANSPORT_WINDOW;
}

/* A try that seemed to fail may have been stored. The receiver drops the repeat by its number. */
static bool store_message(Transport *transport, const void *message, size_t size, GError **error)
{
    for (int seconds = 1; !bus_store(transport->bus, transport->subject, message, size, seconds, NULL);) {
        if (!wait_sleep(RETRY_PAUSE_S, wait_forever(transport->ended), error))
            return false;
        seconds = MIN(seconds + 1, MAX_STORE_S);
    }
    return wait_check(wait_forever(transport->ended), error);
}

/* Sends what the socket holds, or else a heartbeat when one is due or asked for. */
static bool send_next(Transport *transport, GError **error)
{
    struct pollfd fds[] = {{.fd = window_is_open(transport) ? transport->fd : -1, .events = POLLIN},
                           {.fd = transport->wake_fd, .events = POLLIN},
                           {.fd = cancel_fd(transport->ended), .events = POLLIN}};
    poll(fds, G_N_ELEMENTS(fds), (int)(transport_heartbeat_s(transport->timeout_s) * 1000));
    if (!wait_check(wait_forever(transport->ended), error))
        return false;
    eventfd_t wakes = 0;
    if (fds[1].revents)
        eventfd_read(transport->wake_fd, &wakes);

    g_autofree char *message = g_malloc(fds[0].revents ? TRANSPORT_MAX_MESSAGE : sizeof(Header));
    ssize_t size =
        fds[0].revents ? recv(transport->fd, message + sizeof(Header), TRANSPORT_MAX_MESSAGE - sizeof(Header), 0) : 0;
    if (fds[0].revents && size <= 0)
        return fail(error, ERROR_UNAVAILABLE, "the connection was closed after a message that broke the protocol");
    Header header = next_header(transport, size > 0);
    memcpy(message, &header, sizeof header);
    return store_message(transport, message, sizeof header + (size_t)size, error);
}

static void send_until_ended(void *data)
{
    Transport *transport = data;
    g_autoptr(GError) error = NULL;
    while (send_next(transport, &error))
        continue;
    cancel_trigger(transport->ended, error);
}

/* The host counts from a time of its own that the service has seen, and the service from when it saw it. So the host
 * always gives up first, whichever direction fails and however late a message is. */
static void renew(Transport *transport, int64_t clock)
{
    int64_t now = g_get_monotonic_time();
    transport->host_clock = MAX(transport->host_clock, clock);
    transport->expires_us = MAX(transport->expires_us,
                                (transport->is_host ? MIN(transport->host_clock, now) : now) + timeout_us(transport));
}

/* Sets `is_new` if the message's piece is the next one. */
static bool note_header(Transport *transport, Header header, bool has_piece, bool *is_new, GError **error)
{
    HOLD(&transport->lock);
    if (header.sent > transport->received)
        return fail(error, ERROR_UNAVAILABLE, "NATS lost a part of the connection's data");
    renew(transport, header.clock);
    bool was_blocked = transport->sent - transport->confirmed >= TRANSPORT_WINDOW;
    transport->confirmed = CLAMP(header.received, transport->confirmed, transport->sent);
    *is_new = has_piece && header.sent == transport->received;
    transport->received += *is_new;
    bool unblocked = was_blocked && transport->sent - transport->confirmed < TRANSPORT_WINDOW;
    if (unblocked || transport->received - transport->reported >= TRANSPORT_WINDOW / 2)
        eventfd_write(transport->wake_fd, 1);
    return true;
}

static bool receive_message(Transport *transport, const natsMsg *message, GError **error)
{
    Header header = {0};
    size_t size = (size_t)natsMsg_GetDataLength(message);
    if (size >= sizeof header)
        memcpy(&header, natsMsg_GetData(message), sizeof header);
    header = swap_byte_order(header);
    if (header.session != transport->session)
        return true;
    bool is_new = false;
    if (!note_header(transport, header, size > sizeof header, &is_new, error))
        return false;
    cancel_trigger(transport->heard, NULL);
    return !is_new ||
           fd_write_all(transport->fd, natsMsg_GetData(message) + sizeof header, size - sizeof header, error);
}

static void receive_until_ended(void *data)
{
    Transport *transport = data;
    g_autoptr(GError) error = NULL;
    while (!error && natsSubscription_IsValid(transport->incoming)) {
        g_autoptr(natsMsg) message = bus_next(transport->incoming, LISTEN_S);
        if (message && receive_message(transport, message, &error))
            bus_acknowledge(transport->bus, message);
    }
    if (!error)
        fail(&error, ERROR_UNAVAILABLE, "NATS closed the connection");
    cancel_trigger(transport->ended, error);
}

Transport *transport_open(Bus *bus, const TransportSpec *spec, int *socket_fd, GError **error)
{
    auto_fd int ours = -1, theirs = -1;
    if (!socket_pair_open(&ours, &theirs, error))
        return NULL;
    g_autoptr(Transport) transport = g_new(Transport, 1);
    *transport = (Transport){
        .bus = bus,
        .is_host = spec->is_host,
        .session = spec->session,
        .timeout_s = spec->timeout_s,
        .subject = g_strdup_printf(spec->is_host ? SUBJECT_FROM_HOST : SUBJECT_FRAMES_QUEUED, spec->host),
        .fd = fd_steal(&ours),
        .wake_fd = eventfd(1, EFD_CLOEXEC),
        .heard = cancel_new(),
        .ended = cancel_new(),
        .lock = PTHREAD_MUTEX_INITIALIZER,
    };
    transport->expires_us = g_get_monotonic_time() + timeout_us(transport);
    if (transport->wake_fd < 0 || cancel_fd(transport->ended) < 0)
        return or_null(fail_errno(error, errno, "opening a connection over NATS"));
    g_autofree char *subject = g_strdup_printf(spec->is_host ? SUBJECT_FRAMES : SUBJECT_SERVICE_FRAMES, spec->host);
    if (!(transport->incoming = bus_listen(bus, subject, error)) ||
        !(transport->receiver = task_start(receive_until_ended, transport, error)) ||
        !(transport->sender = task_start(send_until_ended, transport, error)))
        return NULL;
    *socket_fd = fd_steal(&theirs);
    return g_steal_pointer(&transport);
}

static void end(Transport *transport, const GError *cause)
{
    cancel_trigger(transport->ended, cause);
    shutdown(transport->fd, SHUT_RDWR);
}

void transport_free(Transport *transport)
{
    if (!transport)
        return;
    end(transport, NULL);
    if (transport->incoming)
        natsSubscription_Unsubscribe(transport->incoming);
    task_join(transport->receiver);
    task_join(transport->sender);
    natsSubscription_Destroy(transport->incoming);
    fd_close(&transport->fd);
    fd_close(&transport->wake_fd);
    cancel_unref(transport->heard);
    cancel_unref(transport->ended);
    pthread_mutex_destroy(&transport->lock);
    g_free(transport->subject);
    g_free(transport);
}

bool transport_await_peer(Transport *transport, Wait wait)
{
    return wait_fd(cancel_fd(transport->heard), POLLIN, wait, NULL);
}

static Wait until_expiry(Transport *transport, Wait wait)
{
    HOLD(&transport->lock);
    return (Wait){MIN(wait.deadline_us, transport->expires_us), wait.cancel};
}

void transport_await_end(Transport *transport, Wait wait, GError **cause)
{
    while (wait_check(wait, cause) && wait_check(wait_forever(transport->ended), cause)) {
        if (!wait_check(until_expiry(transport, wait_forever(NULL)), NULL)) {
            fail(cause, ERROR_UNAVAILABLE, "%s was silent for %.0f s", transport->is_host ? "the service" : "it",
                 (double)timeout_us(transport) / G_USEC_PER_SEC);
            break;
        }
        wait_fd(cancel_fd(transport->ended), POLLIN, until_expiry(transport, wait), NULL);
    }
    end(transport, *cause);
}
