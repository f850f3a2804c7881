#include "screenshots/probe.h"

#include <netinet/in.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/fd.h"
#include "workspace/proc/listeners.h"
#include "workspace/proc/table.h"

enum { ANSWER_S = 2, HEAD_BYTES = 4096 };

/* These log a stray HTTP request as an attack, or sit on it: MySQL, PostgreSQL, AMQP, Redis, memcached, MongoDB. */
static const int never_web[] = {3306, 5432, 5672, 6379, 11211, 27017};

static int connect_to(const void *address, socklen_t size)
{
    auto_fd int fd = socket(((const struct sockaddr *)address)->sa_family, SOCK_STREAM | SOCK_CLOEXEC, 0);
    /* A full backlog makes even a loopback connection wait. */
    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &(struct timeval){.tv_sec = ANSWER_S}, sizeof(struct timeval));
    return connect(fd, address, size) == 0 ? fd_steal(&fd) : -1;
}

static int connect_to_loopback(uint16_t port)
{
    struct sockaddr_in four = {.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
    struct sockaddr_in6 six = {.sin6_family = AF_INET6, .sin6_port = htons(port), .sin6_addr = IN6ADDR_LOOPBACK_INIT};
    int fd = connect_to(&four, sizeof four);
    return fd >= 0 ? fd : connect_to(&six, sizeof six);
}

bool probe_speaks_tls(int port, Wait wait)
{
    /* A ClientHello, which any TLS server answers, if only with an alert. Its random bytes end an HTTP request, so that
     * a plain server answers at once too. */
    static const char hello[] = "\x16\x03\x01\x00\x2d\x01\x00\x00\x29\x03\x03"
                                "Does this port speak TLS?   \r\n\r\n"
                                "\x00\x00\x02\xc0\x2f\x01\x00";
    enum { ALERT = 0x15, HANDSHAKE = 0x16 };
    auto_fd int fd = connect_to_loopback((uint16_t)port);
    char record = 0;
    return fd >= 0 && send(fd, hello, sizeof hello - 1, MSG_NOSIGNAL) > 0 &&
           wait_fd(fd, POLLIN, wait_within(wait, ANSWER_S), NULL) && recv(fd, &record, 1, 0) == 1 &&
           (record == ALERT || record == HANDSHAKE);
}

Serves probe_port(int port, Wait wait)
{
    for (size_t i = 0; i < G_N_ELEMENTS(never_web); i++)
        if (port == never_web[i])
            return SERVES_NOTHING;
    auto_fd int fd = connect_to_loopback((uint16_t)port);
    g_autofree char *request =
        g_strdup_printf("GET / HTTP/1.1\r\nHost: localhost:%d\r\nAccept: text/html\r\nConnection: close\r\n\r\n", port);
    if (fd < 0 || send(fd, request, strlen(request), MSG_NOSIGNAL) < 0)
        return SERVES_NOTHING;

    char head[HEAD_BYTES + 1] = "";
    Wait answer = wait_within(wait, ANSWER_S);
    for (size_t size = 0; size < HEAD_BYTES && !strstr(head, "\r\n\r\n") && wait_fd(fd, POLLIN, answer, NULL);) {
        ssize_t count = recv(fd, head + size, HEAD_BYTES - size, 0);
        if (count <= 0)
            break;
        size += (size_t)count;
    }
    bool is_http = g_str_has_prefix(head, "HTTP/1.");
    /* An HTTPS server hangs up on plain HTTP, or answers 400. */
    bool refused = is_http ? g_str_has_prefix(head + strlen("HTTP/1.1"), " 400") : wait_remaining_ms(answer) > 0;
    if (refused && probe_speaks_tls(port, wait))
        return SERVES_PAGES;
    if (!is_http)
        return SERVES_NOTHING;
    char status_class = head[strlen("HTTP/1.1 ")];
    bool html = strcasestr(head, "\ncontent-type: text/html") != NULL;
    return status_class == '3' || (status_class == '2' && html) ? SERVES_PAGES : SERVES_HTTP;
}

char *probe_socket(int port)
{
    g_autoptr(GArray) listeners = tcp_listeners();
    for (guint i = 0; i < listeners->len; i++)
        if (g_array_index(listeners, TcpListener, i).port == port)
            return g_strdup_printf("socket:[%lu]", g_array_index(listeners, TcpListener, i).inode);
    return NULL;
}

static bool holds_socket(const char *pid, const char *socket)
{
    g_autofree char *folder = g_build_filename("/proc", pid, "fd", NULL);
    g_autoptr(GDir) descriptors = g_dir_open(folder, 0, NULL);
    for (const char *name = NULL; descriptors && (name = g_dir_read_name(descriptors));) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        g_autofree char *target = g_file_read_link(path, NULL);
        if (g_strcmp0(target, socket) == 0)
            return true;
    }
    return false;
}

Serves probe_port_once(int port, Wait wait)
{
    static char known[32];
    g_autofree char *socket = probe_socket(port);
    Serves serves = g_strcmp0(socket, known) == 0 ? SERVES_PAGES : probe_port(port, wait);
    if (socket && serves == SERVES_PAGES)
        g_strlcpy(known, socket, sizeof known);
    return serves;
}

double probe_server_age_s(int port)
{
    g_autofree char *socket = probe_socket(port);
    g_autoptr(GDir) processes = socket ? g_dir_open("/proc", 0, NULL) : NULL;
    for (const char *name = NULL; processes && (name = g_dir_read_name(processes));) {
        ProcEntry owner = {0};
        if (g_ascii_isdigit(*name) && holds_socket(name, socket) &&
            proc_read_entry((pid_t)g_ascii_strtoll(name, NULL, 10), &owner))
            return (double)(proc_now() - owner.started) / (double)sysconf(_SC_CLK_TCK);
    }
    return G_MAXDOUBLE;
}
