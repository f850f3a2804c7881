#include "workspace/gateway/listeners.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>

#include "base/fd.h"
#include "base/wait.h"
#include "workspace/gateway/dns.h"
#include "workspace/gateway/handover.h"
#include "workspace/gateway/passing.h"
#include "workspace/gateway/poller.h"
#include "workspace/gateway/reader.h"
#include "workspace/gateway/tunnel.h"

enum { HANDOVER_SECONDS = 120, KNOCKS_PER_TURN = 256 };

/* A bound socket cannot move to another port, so each serves once: spare, then listening, then closed. */
typedef struct {
    Watch watch;
    uint16_t port; /* 0 while spare */
} Listener;

static Gateway *gateway;
static Watch name_server, knocks;
static Listener listeners[GATEWAY_MAX_PORTS];

static Listener *find_listener(uint16_t port)
{
    for (size_t i = 0; i < G_N_ELEMENTS(listeners); i++)
        if (listeners[i].port == port && listeners[i].watch.fd >= 0)
            return &listeners[i];
    return NULL;
}

static void on_connection(void *data)
{
    Listener *listener = data;
    int fd = accept4(listener->watch.fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (fd >= 0)
        tunnel_start_take(gateway, fd, listener->port);
}

/* Ports below 1024 work too: the user who made a namespace holds its capabilities from outside. */
static bool listen_on(uint16_t port, GError **error)
{
    if (find_listener(port))
        return true;
    Listener *spare = find_listener(0);
    if (!spare)
        return fail(error, ERROR_LIMIT_REACHED,
                    "a workspace can reach %d different ports while awake" NEXT_STEP
                    "An admin can remove hosts on other ports; the count restarts after a sleep.",
                    GATEWAY_MAX_PORTS);
    Address address;
    address_parse(GATEWAY_ADDRESS, &address);
    address_set_port(&address, port);
    setsockopt(spare->watch.fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    if (bind(spare->watch.fd, &address.any, address_size(&address)) == 0) {
        spare->port = port;
        if (listen(spare->watch.fd, SOMAXCONN) == 0 && poller_add(&spare->watch, EPOLLIN, NULL))
            return true;
        fd_close(&spare->watch.fd);
    }
    return fail(error, ERROR_CONFLICT,
                "port %u cannot lead out of the workspace: %s" NEXT_STEP
                "Stop the workspace's own server on that port, or bind it to 127.0.0.1 only.",
                port, g_strerror(errno));
}

/* A listener keeps the workspace's own servers off its port, so it opens only once a host on that port is wanted. */
static void listen_for(const char *host)
{
    for (size_t i = 0; i < gateway->allowed.count; i++) {
        const AllowedHost *allowed = &gateway->allowed.hosts[i];
        g_autoptr(GError) why = NULL;
        if (g_str_equal(allowed->host, host) && !listen_on(allowed->port, &why))
            gateway_report(gateway, host, allowed->port, why);
    }
}

static bool is_port_allowed(uint16_t port)
{
    for (size_t i = 0; i < gateway->allowed.count; i++)
        if (gateway->allowed.hosts[i].port == port)
            return true;
    return false;
}

void listeners_follow_list(void)
{
    for (size_t i = 0; i < G_N_ELEMENTS(listeners); i++)
        if (listeners[i].port && !is_port_allowed(listeners[i].port))
            fd_close(&listeners[i].watch.fd);
    /* A client that was just refused a port may retry with the address that it has. */
    listen_for(gateway->last_looked_up.text);
}

/* No such record is ever given, whether or not the name is allowed. */
static void report_record(const char *name, uint16_t type)
{
    g_autofree char *kind = dns_record_name(type);
    g_autoptr(GError) why = NULL;
    fail(&why, ERROR_HOST_NOT_ALLOWED,
         "the look-up of the %s record of %s was refused, since a workspace can look up only addresses" NEXT_STEP
         "A test that needs it fails because of the workspace. An admin can mark it with "
         "`thimble repo excuse OWNER/NAME TEST`.",
         kind, name);
    gateway_report(gateway, name, DNS_PORT, why);
}

static size_t answer(uint8_t *packet, const DnsQuestion *question)
{
    const char *name = question->name.text;
    bool v4 = question->type == DNS_TYPE_A;
    bool wants_address = v4 || question->type == DNS_TYPE_AAAA;
    Address address;
    if (hostname_is_within(name, "localhost")) {
        address_parse(v4 ? "127.0.0.1" : "::1", &address);
        return dns_write_reply(packet, question, true, wants_address ? &address : NULL);
    }
    if (!wants_address && !dns_is_incidental(question))
        report_record(name, question->type);
    if (!allowlist_find(&gateway->allowed, name, 0)) {
        if (wants_address)
            gateway_report_unlisted(gateway, name, 0);
        return dns_write_reply(packet, question, false, NULL);
    }
    listeners_catch_up();
    gateway->last_looked_up = question->name;
    if (v4)
        listen_for(name);
    address_parse(GATEWAY_ADDRESS, &address);
    return dns_write_reply(packet, question, true, v4 ? &address : NULL);
}

/* No query is ever forwarded: its name alone could carry data out. */
static void on_query(void *data G_GNUC_UNUSED)
{
    uint8_t packet[DNS_MAX_PACKET];
    Address client;
    socklen_t client_size = sizeof client;
    ssize_t size = recvfrom(name_server.fd, packet, sizeof packet, 0, &client.any, &client_size);
    DnsQuestion question;
    if (size > 0 && dns_parse_query(packet, (size_t)size, &question))
        sendto(name_server.fd, packet, answer(packet, &question), 0, &client.any, client_size);
}

void listeners_catch_up(void)
{
    uint8_t packet[128];
    ssize_t size = 0;
    for (int i = 0; i < KNOCKS_PER_TURN && (size = recv(knocks.fd, packet, sizeof packet, 0)) > 0; i++) {
        Reader reader = {packet, (size_t)size, false};
        reader_take(&reader, (packet[0] & 0x0f) * 4 + 2); /* the IP header and the source port */
        uint16_t port = (uint16_t)reader_number(&reader, 2);
        /* A client that kept the address asks for no name first; its next try finds a listener. */
        if (is_port_allowed(port))
            listen_on(port, NULL);
        else
            gateway_report_unlisted(gateway, gateway->last_looked_up.text, port);
    }
}

static void on_knock(void *data G_GNUC_UNUSED)
{
    listeners_catch_up();
}

static bool receive_sockets(int launcher_fd, int fds[static HANDOVER_COUNT], GError **error)
{
    if (!wait_fd(launcher_fd, POLLIN, wait_seconds(HANDOVER_SECONDS, NULL), error))
        return fail_prefix(error, "waiting for the launcher");
    fds[HANDOVER_KNOCKS] = -1;
    ssize_t count = passing_receive(launcher_fd, fds, HANDOVER_COUNT);
    if (count < 0)
        return fail(error, ERROR_STOPPED, "the launcher ended");
    return count >= HANDOVER_KNOCKS || fail(error, ERROR_FAILED, "the launcher sent too few sockets");
}

bool listeners_open(Gateway *shared, int launcher_fd, GError **error)
{
    int fds[HANDOVER_COUNT] = {0};
    if (!receive_sockets(launcher_fd, fds, error))
        return false;
    gateway = shared;
    name_server = (Watch){fds[HANDOVER_DNS], on_query, NULL};
    knocks = (Watch){fds[HANDOVER_KNOCKS], on_knock, NULL};
    for (size_t i = 0; i < G_N_ELEMENTS(listeners); i++)
        listeners[i].watch = (Watch){fds[HANDOVER_TCP + i], on_connection, &listeners[i]};
    return poller_add(&name_server, EPOLLIN, error) && (knocks.fd < 0 || poller_add(&knocks, EPOLLIN, error));
}
