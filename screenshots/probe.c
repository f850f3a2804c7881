#include "screenshots/probe.h"

#include <netinet/in.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>

#include "base/fd.h"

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
    wait = wait_within(wait, ANSWER_S);
    for (size_t size = 0; size < HEAD_BYTES && !strstr(head, "\r\n\r\n") && wait_fd(fd, POLLIN, wait, NULL);) {
        ssize_t count = recv(fd, head + size, HEAD_BYTES - size, 0);
        if (count <= 0)
            break;
        size += (size_t)count;
    }
    if (!g_str_has_prefix(head, "HTTP/1."))
        return SERVES_NOTHING;
    char status_class = head[strlen("HTTP/1.1 ")];
    bool html = strcasestr(head, "\ncontent-type: text/html") != NULL;
    return status_class == '3' || (status_class == '2' && html) ? SERVES_PAGES : SERVES_HTTP;
}
