#include "workspace/proc/listeners.h"

#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdalign.h>
#include <stdio.h>
#include <sys/socket.h>

#include "base/fd.h"

enum { NETLINK_REPLY_BYTES = 8192 };

/* Fails on a kernel without the tcp_diag module. */
static bool ask_for_listeners(uint8_t family, GArray *listeners)
{
    auto_fd int fd = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
    struct {
        struct nlmsghdr header;
        struct inet_diag_req_v2 body;
    } request = {
        {.nlmsg_len = sizeof request, .nlmsg_type = SOCK_DIAG_BY_FAMILY, .nlmsg_flags = NLM_F_REQUEST | NLM_F_DUMP},
        {.sdiag_family = family, .sdiag_protocol = IPPROTO_TCP, .idiag_states = 1 << TCP_LISTEN},
    };
    if (fd < 0 || send(fd, &request, sizeof request, 0) < 0)
        return false;
    alignas(struct nlmsghdr) char reply[NETLINK_REPLY_BYTES];
    for (ssize_t size; (size = recv(fd, reply, sizeof reply, MSG_DONTWAIT)) > 0;) {
        for (struct nlmsghdr *part = (void *)reply; NLMSG_OK(part, size); part = NLMSG_NEXT(part, size)) {
            if (part->nlmsg_type != SOCK_DIAG_BY_FAMILY)
                return part->nlmsg_type == NLMSG_DONE && *(const int *)NLMSG_DATA(part) == 0;
            const struct inet_diag_msg *listener = NLMSG_DATA(part);
            g_array_append_vals(listeners, &(TcpListener){ntohs(listener->id.idiag_sport), listener->idiag_inode}, 1);
        }
    }
    return false;
}

/* Takes milliseconds, because the kernel walks every connection of the machine. */
static void read_listeners(const char *table_path, GArray *listeners)
{
    FILE *table = fopen(table_path, "re");
    if (!table)
        return;
    for (char line[256]; fgets(line, sizeof line, table);) {
        unsigned port, state;
        unsigned long inode;
        if (sscanf(line, " %*u: %*[0-9A-F]:%x %*s %x %*s %*s %*s %*s %*s %lu", &port, &state, &inode) != 3)
            continue;
        /* Listeners come first. */
        if (state != TCP_LISTEN)
            break;
        g_array_append_vals(listeners, &(TcpListener){(int)port, inode}, 1);
    }
    fclose(table);
}

GArray *tcp_listeners(void)
{
    GArray *listeners = g_array_new(FALSE, FALSE, sizeof(TcpListener));
    if (!ask_for_listeners(AF_INET, listeners))
        read_listeners("/proc/net/tcp", listeners);
    if (!ask_for_listeners(AF_INET6, listeners))
        read_listeners("/proc/net/tcp6", listeners);
    return listeners;
}
