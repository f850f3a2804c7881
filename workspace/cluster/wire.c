#include "workspace/cluster/wire.h"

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
/* The rest of the timeout is the host's time to end its sandboxes in. */
#define HOST_SHARE_OF_TIMEOUT 0.8

/* Big-endian on the wire. Bytes follow it, or nothing in a sign of life. */
typedef struct {
    int64_t session;
    int64_t sent;     /* pieces before this message */
    int64_t received; /* pieces that its sender has had */
    int64_t clock;    /* the host's; the service repeats the latest that it has seen */
} Header;

struct Wire {
    Bus *bus;
    bool is_host;
    int64_t session, timeout_s;
    char *subject;
    natsSubscription *incoming;
    int fd, nudge_fd;
    Cancel *heard, *ended;
    Task *sender, *receiver;

    pthread_mutex_t lock;
    int64_t sent, confirmed;    /* pieces that we have stored, and that the peer has had */
    int64_t received, reported; /* pieces that we have had, and have told the peer of */
    int64_t host_clock;
    int64_t expires_us;
};

double wire_beat_s(int64_t timeout_s)
{
    return MIN((double)timeout_s / BEATS_PER_TIMEOUT, MAX_BEAT_S);
}

int64_t wire_new_id(void)
{
    g_autofree char *digits = text_random_hex(7);
    return g_ascii_strtoll(digits, NULL, 16) + 1;
}

static int64_t patience_us(const Wire *wire)
{
    return (int64_t)((double)wire->timeout_s * G_USEC_PER_SEC * (wire->is_host ? HOST_SHARE_OF_TIMEOUT : 1));
}

static Header swap_byte_order(Header header)
{
    return (Header){GINT64_TO_BE(header.session), GINT64_TO_BE(header.sent), GINT64_TO_BE(header.received),
                    GINT64_TO_BE(header.clock)};
}

static Header next_header(Wire *wire, bool has_piece)
{
    HOLD(&wire->lock);
    Header header = {wire->session, wire->sent, wire->received,
                     wire->is_host ? g_get_monotonic_time() : wire->host_clock};
    wire->sent += has_piece;
    wire->reported = wire->received;
    return swap_byte_order(header);
}

static bool window_is_open(Wire *wire)
{
    HOLD(&wire->lock);
    return wire->sent - wire->confirmed < WIRE_WINDOW;
}

/* A try that seemed to fail may have been stored. The receiver drops the repeat by its number. */
static bool store_message(Wire *wire, const void *message, size_t size, GError **error)
{
    for (int seconds = 1; !bus_store(wire->bus, wire->subject, message, size, seconds, NULL);) {
        if (!wait_sleep(RETRY_PAUSE_S, wait_forever(wire->ended), error))
            return false;
        seconds = MIN(seconds + 1, MAX_STORE_S);
    }
    return wait_check(wait_forever(wire->ended), error);
}

/* Sends what the socket holds, or else a sign of life when one is due or asked for. */
static bool send_next(Wire *wire, GError **error)
{
    struct pollfd fds[] = {{.fd = window_is_open(wire) ? wire->fd : -1, .events = POLLIN},
                           {.fd = wire->nudge_fd, .events = POLLIN},
                           {.fd = cancel_fd(wire->ended), .events = POLLIN}};
    poll(fds, G_N_ELEMENTS(fds), (int)(wire_beat_s(wire->timeout_s) * 1000));
    if (!wait_check(wait_forever(wire->ended), error))
        return false;
    eventfd_t nudges = 0;
    if (fds[1].revents)
        eventfd_read(wire->nudge_fd, &nudges);

    g_autofree char *message = g_malloc(fds[0].revents ? WIRE_MAX_MESSAGE : sizeof(Header));
    ssize_t size = fds[0].revents ? recv(wire->fd, message + sizeof(Header), WIRE_MAX_MESSAGE - sizeof(Header), 0) : 0;
    if (fds[0].revents && size <= 0)
        return fail(error, ERROR_UNAVAILABLE, "the connection was closed after a message that broke the protocol");
    Header header = next_header(wire, size > 0);
    memcpy(message, &header, sizeof header);
    return store_message(wire, message, sizeof header + (size_t)size, error);
}

static void send_until_ended(void *data)
{
    Wire *wire = data;
    g_autoptr(GError) error = NULL;
    while (send_next(wire, &error))
        continue;
    cancel_trigger(wire->ended, error);
}

/* The host counts from a time of its own that the service has seen, and the service from when it saw it. So the host
 * always gives up first, whichever direction fails and however late a message is. */
static void renew(Wire *wire, int64_t clock)
{
    int64_t now = g_get_monotonic_time();
    wire->host_clock = MAX(wire->host_clock, clock);
    wire->expires_us = MAX(wire->expires_us, (wire->is_host ? MIN(wire->host_clock, now) : now) + patience_us(wire));
}

/* Sets `is_new` if the message's piece is the next one. */
static bool note_header(Wire *wire, Header header, bool has_piece, bool *is_new, GError **error)
{
    HOLD(&wire->lock);
    if (header.sent > wire->received)
        return fail(error, ERROR_UNAVAILABLE, "NATS lost a part of the connection's data");
    renew(wire, header.clock);
    bool was_blocked = wire->sent - wire->confirmed >= WIRE_WINDOW;
    wire->confirmed = CLAMP(header.received, wire->confirmed, wire->sent);
    *is_new = has_piece && header.sent == wire->received;
    wire->received += *is_new;
    bool unblocked = was_blocked && wire->sent - wire->confirmed < WIRE_WINDOW;
    if (unblocked || wire->received - wire->reported >= WIRE_WINDOW / 2)
        eventfd_write(wire->nudge_fd, 1);
    return true;
}

static bool receive_message(Wire *wire, const natsMsg *message, GError **error)
{
    Header header = {0};
    size_t size = (size_t)natsMsg_GetDataLength(message);
    if (size >= sizeof header)
        memcpy(&header, natsMsg_GetData(message), sizeof header);
    header = swap_byte_order(header);
    if (header.session != wire->session)
        return true;
    bool is_new = false;
    if (!note_header(wire, header, size > sizeof header, &is_new, error))
        return false;
    cancel_trigger(wire->heard, NULL);
    return !is_new || fd_write_all(wire->fd, natsMsg_GetData(message) + sizeof header, size - sizeof header, error);
}

static void receive_until_ended(void *data)
{
    Wire *wire = data;
    g_autoptr(GError) error = NULL;
    while (!error && natsSubscription_IsValid(wire->incoming)) {
        g_autoptr(natsMsg) message = bus_next(wire->incoming, LISTEN_S);
        if (message && receive_message(wire, message, &error))
            bus_acknowledge(wire->bus, message);
    }
    if (!error)
        fail(&error, ERROR_UNAVAILABLE, "NATS closed the connection");
    cancel_trigger(wire->ended, error);
}

Wire *wire_open(Bus *bus, const WireSpec *spec, int *socket_fd, GError **error)
{
    auto_fd int ours = -1, theirs = -1;
    if (!socket_pair_open(&ours, &theirs, error))
        return NULL;
    g_autoptr(Wire) wire = g_new(Wire, 1);
    *wire = (Wire){
        .bus = bus,
        .is_host = spec->is_host,
        .session = spec->session,
        .timeout_s = spec->timeout_s,
        .subject = g_strdup_printf(spec->is_host ? SUBJECT_FROM_HOST : SUBJECT_FRAMES_QUEUED, spec->host),
        .fd = fd_steal(&ours),
        .nudge_fd = eventfd(1, EFD_CLOEXEC),
        .heard = cancel_new(),
        .ended = cancel_new(),
        .lock = PTHREAD_MUTEX_INITIALIZER,
    };
    wire->expires_us = g_get_monotonic_time() + patience_us(wire);
    if (wire->nudge_fd < 0 || cancel_fd(wire->ended) < 0)
        return or_null(fail_errno(error, errno, "opening a connection over NATS"));
    g_autofree char *subject = g_strdup_printf(spec->is_host ? SUBJECT_FRAMES : SUBJECT_SERVICE_FRAMES, spec->host);
    if (!(wire->incoming = bus_listen(bus, subject, error)) ||
        !(wire->receiver = task_start(receive_until_ended, wire, error)) ||
        !(wire->sender = task_start(send_until_ended, wire, error)))
        return NULL;
    *socket_fd = fd_steal(&theirs);
    return g_steal_pointer(&wire);
}

static void end(Wire *wire, const GError *cause)
{
    cancel_trigger(wire->ended, cause);
    shutdown(wire->fd, SHUT_RDWR);
}

void wire_free(Wire *wire)
{
    if (!wire)
        return;
    end(wire, NULL);
    if (wire->incoming)
        natsSubscription_Unsubscribe(wire->incoming);
    task_join(wire->receiver);
    task_join(wire->sender);
    natsSubscription_Destroy(wire->incoming);
    fd_close(&wire->fd);
    fd_close(&wire->nudge_fd);
    cancel_unref(wire->heard);
    cancel_unref(wire->ended);
    pthread_mutex_destroy(&wire->lock);
    g_free(wire->subject);
    g_free(wire);
}

bool wire_await_peer(Wire *wire, Wait wait)
{
    return wait_fd(cancel_fd(wire->heard), POLLIN, wait, NULL);
}

static Wait until_expiry(Wire *wire, Wait wait)
{
    HOLD(&wire->lock);
    return (Wait){MIN(wait.deadline_us, wire->expires_us), wait.cancel};
}

void wire_await_end(Wire *wire, Wait wait, GError **cause)
{
    while (wait_check(wait, cause) && wait_check(wait_forever(wire->ended), cause)) {
        if (!wait_check(until_expiry(wire, wait_forever(NULL)), NULL)) {
            fail(cause, ERROR_UNAVAILABLE, "%s was silent for %.0f s", wire->is_host ? "the service" : "it",
                 (double)patience_us(wire) / G_USEC_PER_SEC);
            break;
        }
        wait_fd(cancel_fd(wire->ended), POLLIN, until_expiry(wire, wait), NULL);
    }
    end(wire, *cause);
}
