#include "workspace/gateway/tunnel.h"

#include <errno.h>
#include <netinet/tcp.h>
#include <string.h>
#include <sys/socket.h>

#include "base/fd.h"
#include "workspace/gateway/delegation.h"
#include "workspace/gateway/handover.h"
#include "workspace/gateway/hello.h"
#include "workspace/gateway/poller.h"
#include "workspace/gateway/relay.h"
#include "workspace/gateway/route.h"

#define EVENTS (EPOLLIN | EPOLLOUT | EPOLLET)

enum {
    STEP_SECONDS = 30,
    ATTEMPT_SECONDS = 3, /* for an address that is not the last */
    CHECK_INTERVAL_MS = 500,
    MAX_PROXY_REPLY = 16384,
};

/* After RESOLVING, a connection to a download-only host is QUEUED for the downloader, then DELEGATED. */
typedef enum { READING_HELLO, RESOLVING, CONNECTING, ASKING_PROXY, RELAYING, QUEUED, DELEGATED } Step;

typedef struct {
    GList link;
    Gateway *gateway;
    Watch client, server; /* once DELEGATED, the second is the downloader */
    Step step;
    int64_t deadline_us; /* of every step but RELAYING and DELEGATED */
    char *host;          /* NULL while READING_HELLO */
    uint16_t port;
    bool tls;
    Route *route;           /* while CONNECTING or QUEUED */
    json_t *download_entry; /* the entry that it was admitted by, if that is download-only */
    size_t attempts;
    RelayState outwards, inwards;
} Tunnel;

static GQueue tunnels = G_QUEUE_INIT;
static unsigned tunnel_limit;
static bool downloader_is_behind;
static int64_t next_check_us; /* 0 while no tunnel has a deadline */

static void begin_step(Tunnel *tunnel, Step step, int seconds)
{
    int64_t now = g_get_monotonic_time();
    tunnel->step = step;
    tunnel->deadline_us = now + (int64_t)seconds * G_USEC_PER_SEC;
    if (next_check_us == 0)
        next_check_us = now;
}

static void tunnel_free(Tunnel *tunnel)
{
    g_queue_unlink(&tunnels, &tunnel->link);
    if (tunnel->download_entry)
        poller_remove(&tunnel->client);
    fd_close(&tunnel->client.fd);
    fd_close(&tunnel->server.fd);
    g_free(tunnel->host);
    g_free(tunnel->route);
    json_decref(tunnel->download_entry);
    g_free(tunnel);
}

/* Tells the client in its own protocol, so that it fails at once and does not retry. */
static void answer_refusal(Tunnel *tunnel, const GError *why)
{
    static const char tls_access_denied[] = {21, 3, 3, 0, 2, 2, 49};
    g_autofree char *http = gateway_http_refusal(why);
    /* Closing with unread bytes would send a reset instead. */
    relay_discard(tunnel->client.fd, SIZE_MAX);
    send(tunnel->client.fd, tunnel->tls ? tls_access_denied : http,
         tunnel->tls ? sizeof tls_access_denied : strlen(http), MSG_NOSIGNAL);
}

static void refuse(Tunnel *tunnel, const GError *why)
{
    gateway_report(tunnel->gateway, tunnel->host ? tunnel->host : tunnel->gateway->last_looked_up.text, tunnel->port,
                   why);
    answer_refusal(tunnel, why);
    tunnel_free(tunnel);
}

static void give_up(Tunnel *tunnel, const char *cause)
{
    g_autoptr(GError) why = NULL;
    route_fail_unreachable(&why, tunnel->host, tunnel->port, cause);
    refuse(tunnel, why);
}

static int take_socket_error(int fd)
{
    int failure = 0;
    getsockopt(fd, SOL_SOCKET, SO_ERROR, &failure, &(socklen_t){sizeof failure});
    return failure;
}

static void relay(Tunnel *tunnel)
{
    if (tunnel->inwards <= RELAY_MORE)
        tunnel->inwards = relay_pump(tunnel->server.fd, tunnel->client.fd);
    if (tunnel->outwards <= RELAY_MORE)
        tunnel->outwards = relay_pump(tunnel->client.fd, tunnel->server.fd);
    /* A server that stopped reading may have left an answer, such as 413, which the client should still get. */
    bool client_gone = tunnel->outwards == RELAY_SENDER_GONE || tunnel->inwards == RELAY_RECEIVER_GONE ||
                       (tunnel->outwards == RELAY_ENDED && take_socket_error(tunnel->client.fd));
    bool both_over = tunnel->outwards > RELAY_MORE && tunnel->inwards > RELAY_MORE;
    if (client_gone || both_over || tunnel->inwards == RELAY_SENDER_GONE)
        tunnel_free(tunnel);
    else if (tunnel->outwards == RELAY_MORE || tunnel->inwards == RELAY_MORE)
        poller_requeue(tunnel->inwards == RELAY_MORE ? &tunnel->server : &tunnel->client, EVENTS);
}

static void begin_relaying(Tunnel *tunnel)
{
    tunnel->step = RELAYING;
    relay(tunnel);
}

static void read_proxy_reply(Tunnel *tunnel)
{
    const uint8_t *data = NULL;
    ssize_t size = relay_peek(tunnel->server.fd, MAX_PROXY_REPLY, &data);
    int status = 0;
    size_t head = size > 0 ? proxy_parse_reply(data, (size_t)size, &status) : 0;
    if (size < 0 ? errno == EAGAIN : size > 0 && size < MAX_PROXY_REPLY && head == 0)
        return;
    if (status / 100 == 2) {
        relay_discard(tunnel->server.fd, head);
        begin_relaying(tunnel);
        return;
    }
    g_autofree char *cause = g_strdup_printf("the machine's proxy answered with status %d", status);
    give_up(tunnel, status ? cause : "the machine's proxy gave no answer in HTTP");
}

/* Plain HTTP goes by CONNECT too. Otherwise a client could send the proxy a second request, for any host. */
static void ask_proxy(Tunnel *tunnel)
{
    g_autofree char *request = proxy_connect_request(tunnel->gateway->proxy, tunnel->host, tunnel->port);
    if (send(tunnel->server.fd, request, strlen(request), MSG_NOSIGNAL) == (ssize_t)strlen(request))
        begin_step(tunnel, ASKING_PROXY, STEP_SECONDS);
    else
        give_up(tunnel, "the machine's proxy closed the connection");
}

/* Bytes go on as they come, and a peer that vanished is noticed. */
static void tune(int fd)
{
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    setsockopt(fd, SOL_SOCKET, SO_KEEPALIVE, &(int){1}, sizeof(int));
    setsockopt(fd, IPPROTO_TCP, TCP_KEEPIDLE, &(int){60}, sizeof(int));
}

static void try_next_address(Tunnel *tunnel, int last_error)
{
    while (tunnel->attempts < tunnel->route->count) {
        const Address *address = &tunnel->route->addresses[tunnel->attempts++];
        fd_close(&tunnel->server.fd);
        int fd = tunnel->server.fd = socket(address->any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
        if (fd >= 0 && (connect(fd, &address->any, address_size(address)) == 0 || errno == EINPROGRESS) &&
            poller_add(&tunnel->server, EVENTS, NULL)) {
            begin_step(tunnel, CONNECTING, tunnel->attempts < tunnel->route->count ? ATTEMPT_SECONDS : STEP_SECONDS);
            return;
        }
        last_error = last_error ? last_error : errno;
    }
    g_autofree char *cause =
        g_strconcat(tunnel->route->through_proxy ? "the machine's proxy: " : "", g_strerror(last_error), NULL);
    give_up(tunnel, cause);
}

static void finish_connecting(Tunnel *tunnel)
{
    int failure = take_socket_error(tunnel->server.fd);
    if (failure) {
        try_next_address(tunnel, failure);
        return;
    }
    g_autofree Route *route = g_steal_pointer(&tunnel->route);
    tune(tunnel->server.fd);
    if (route->through_proxy)
        ask_proxy(tunnel);
    else
        begin_relaying(tunnel);
}

static void delegate(Tunnel *tunnel)
{
    if (tunnel->step != QUEUED || downloader_is_behind)
        return;
    g_autoptr(GError) why = NULL;
    tunnel->server.fd =
        delegation_begin(tunnel->gateway, tunnel->download_entry, tunnel->route, tunnel->client.fd, tunnel->tls, &why);
    if (tunnel->server.fd >= 0 && poller_add(&tunnel->server, EPOLLIN, &why)) {
        poller_remove(&tunnel->client);
        tunnel->step = DELEGATED;
    } else if (why) {
        refuse(tunnel, why);
    } else {
        downloader_is_behind = true;
    }
}

static void follow_downloader(Tunnel *tunnel)
{
    if (tunnel->step == DELEGATED &&
        !delegation_read_reports(tunnel->gateway, tunnel->server.fd, tunnel->host, tunnel->port))
        tunnel_free(tunnel);
}

static void set_out(Tunnel *tunnel)
{
    const AllowedHost *allowed = allowlist_find(&tunnel->gateway->allowed, tunnel->host, tunnel->port);
    if (!allowed->download_only) {
        try_next_address(tunnel, 0);
        return;
    }
    tunnel->download_entry = json_incref(allowed->entry);
    begin_step(tunnel, QUEUED, STEP_SECONDS);
    delegate(tunnel);
}

static void find_route(Tunnel *tunnel)
{
    Route route;
    g_autoptr(GError) why = NULL;
    if (route_find(tunnel->gateway, tunnel->host, tunnel->port, resolver_ask, &route, &why)) {
        tunnel->route = g_memdup2(&route, sizeof route);
        set_out(tunnel);
    } else if (why) {
        refuse(tunnel, why);
    }
}

static void refuse_nameless(Tunnel *tunnel, size_t size)
{
    g_autoptr(GError) why = NULL;
    g_autofree char *within = g_strdup_printf(" in its first %d KiB", HELLO_MAX_SIZE >> 10);
    fail(&why, ERROR_INVALID,
         "a connection to port %u named no host%s" NEXT_STEP
         "Only TLS with a server name, and HTTP with a Host header, can leave a workspace.",
         tunnel->port, size < HELLO_MAX_SIZE ? "" : within);
    refuse(tunnel, why);
}

static void read_hello(Tunnel *tunnel)
{
    const uint8_t *data = NULL;
    ssize_t size = relay_peek(tunnel->client.fd, HELLO_MAX_SIZE, &data);
    if (size <= 0) {
        if (size == 0 || errno != EAGAIN)
            tunnel_free(tunnel);
        return;
    }
    Hostname name;
    HelloResult result = hello_parse(data, (size_t)size, &name);
    tunnel->tls = hello_is_tls(data[0]);
    if (result == HELLO_NAMELESS) {
        refuse_nameless(tunnel, (size_t)size);
    } else if (result == HELLO_NAMED) {
        tunnel->host = g_strdup(name.text);
        begin_step(tunnel, RESOLVING, STEP_SECONDS);
        find_route(tunnel);
    }
}

static void on_client_ready(void *data)
{
    Tunnel *tunnel = data;
    if (tunnel->step == READING_HELLO)
        read_hello(tunnel);
    else if (tunnel->step == RELAYING)
        relay(tunnel);
}

static void on_server_ready(void *data)
{
    Tunnel *tunnel = data;
    if (tunnel->step == CONNECTING)
        finish_connecting(tunnel);
    else if (tunnel->step == ASKING_PROXY)
        read_proxy_reply(tunnel);
    else if (tunnel->step == DELEGATED)
        follow_downloader(tunnel);
    else
        relay(tunnel);
}

void tunnel_start_take(Gateway *gateway, int client_fd, uint16_t port)
{
    Tunnel *tunnel = g_new(Tunnel, 1);
    *tunnel = (Tunnel){
        .link = {.data = tunnel},
        .gateway = gateway,
        .client = {client_fd, on_client_ready, tunnel},
        .server = {-1, on_server_ready, tunnel},
        .port = port,
    };
    g_queue_push_tail_link(&tunnels, &tunnel->link);
    begin_step(tunnel, READING_HELLO, STEP_SECONDS);
    tune(client_fd);
    g_autoptr(GError) why = NULL;
    if (tunnels.length > tunnel_limit) {
        fail(&why, ERROR_LIMIT_REACHED,
             "a workspace may have %u connections out at once" NEXT_STEP "Open fewer at a time.", tunnel_limit);
    }
    if (why || !poller_add(&tunnel->client, EVENTS, &why))
        refuse(tunnel, why);
}

/* `visit` may free the tunnel that it is given. */
static void visit_tunnels(void (*visit)(Tunnel *tunnel))
{
    for (GList *link = tunnels.head, *next; link; link = next) {
        next = link->next;
        visit(link->data);
    }
}

static void resume_if_resolving(Tunnel *tunnel)
{
    if (tunnel->step == RESOLVING)
        find_route(tunnel);
}

static void on_resolved(void)
{
    visit_tunnels(resume_if_resolving);
}

static void on_downloader_ready(void *data G_GNUC_UNUSED)
{
    if (!downloader_is_behind)
        return;
    downloader_is_behind = false;
    visit_tunnels(delegate);
}

void tunnels_catch_up(void)
{
    visit_tunnels(follow_downloader);
}

bool tunnels_open(unsigned limit, GError **error)
{
    static Watch downloader = {GATEWAY_FD_DOWNLOADER, on_downloader_ready, NULL};
    tunnel_limit = limit;
    return resolver_open(on_resolved, error) && poller_add(&downloader, EPOLLOUT | EPOLLET, error);
}

static bool is_still_allowed(const Tunnel *tunnel)
{
    const AllowedHost *allowed = allowlist_find(&tunnel->gateway->allowed, tunnel->host, tunnel->port);
    if (!allowed || tunnel->step == RESOLVING)
        return allowed != NULL;
    return tunnel->download_entry ? json_equal(tunnel->download_entry, allowed->entry) : !allowed->download_only;
}

static void end_if_unlisted(Tunnel *tunnel)
{
    if (!tunnel->host || is_still_allowed(tunnel))
        return;
    /* This takes effect at once, though the downloader holds the socket too. */
    if (tunnel->step == DELEGATED)
        shutdown(tunnel->client.fd, SHUT_RDWR);
    tunnel_free(tunnel);
}

void tunnels_enforce_list(void)
{
    visit_tunnels(end_if_unlisted);
}

static void check_deadline(Tunnel *tunnel)
{
    if (tunnel->step == RELAYING || tunnel->step == DELEGATED)
        return;
    int64_t now = g_get_monotonic_time();
    next_check_us = now + CHECK_INTERVAL_MS * 1000;
    if (now < tunnel->deadline_us)
        return;
    if (tunnel->step == READING_HELLO)
        refuse_nameless(tunnel, 0);
    else if (tunnel->step == CONNECTING)
        try_next_address(tunnel, ETIMEDOUT);
    else if (tunnel->step == QUEUED)
        give_up(tunnel, "the gateway is too busy");
    else
        give_up(tunnel, tunnel->step == RESOLVING ? "looking it up took too long" : "the machine's proxy is silent");
}

int tunnels_check_deadlines(void)
{
    if (next_check_us != 0 && g_get_monotonic_time() >= next_check_us) {
        next_check_us = 0;
        visit_tunnels(check_deadline);
    }
    return next_check_us != 0 ? CHECK_INTERVAL_MS : -1;
}
