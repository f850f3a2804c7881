#include "workspace/guest/ports.h"

#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdalign.h>
#include <stdio.h>
#include <sys/socket.h>

#include "base/fd.h"
#include "workspace/guest/process_tree.h"

enum { NETLINK_REPLY_BYTES = 8192 };

static void add_socket_inodes(pid_t pid, GHashTable *inodes)
{
    g_autofree char *folder = g_strdup_printf("/proc/%d/fd", pid);
    g_autoptr(GDir) descriptors = g_dir_open(folder, 0, NULL);
    for (const char *name; descriptors && (name = g_dir_read_name(descriptors));) {
        g_autofree char *link = g_build_filename(folder, name, NULL);
        g_autofree char *target = g_file_read_link(link, NULL);
        unsigned long inode;
        if (target && sscanf(target, "socket:[%lu]", &inode) == 1)
            g_hash_table_add(inodes, GSIZE_TO_POINTER(inode));
    }
}

static void insert_port(GArray *ports, int port)
{
    guint at = 0;
    while (at < ports->len && g_array_index(ports, int, at) < port)
        at++;
    if (at == ports->len || g_array_index(ports, int, at) != port)
        g_array_insert_val(ports, at, port);
}

/* Fails on a kernel without the tcp_diag module. */
static bool ask_for_listeners(uint8_t family, GHashTable *inodes, GArray *ports)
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
            if (g_hash_table_contains(inodes, GSIZE_TO_POINTER(listener->idiag_inode)))
                insert_port(ports, ntohs(listener->id.idiag_sport));
        }
    }
    return false;
}

/* Takes milliseconds, because the kernel walks every connection of the machine. */
static void read_listeners(const char *table_path, GHashTable *inodes, GArray *ports)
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
        if (g_hash_table_contains(inodes, GSIZE_TO_POINTER(inode)))
            insert_port(ports, (int)port);
    }
    fclose(table);
}

/* Going by descriptors leaves out the gateway's listeners, which share the network namespace but live outside. */
static void add_ports_of(GHashTable *inodes, GArray *ports)
{
    if (g_hash_table_size(inodes) == 0)
        return;
    if (!ask_for_listeners(AF_INET, inodes, ports))
        read_listeners("/proc/net/tcp", inodes, ports);
    if (!ask_for_listeners(AF_INET6, inodes, ports))
        read_listeners("/proc/net/tcp6", inodes, ports);
}

void process_ports(pid_t pid, GArray *ports)
{
    g_autoptr(GHashTable) inodes = g_hash_table_new(NULL, NULL);
    add_socket_inodes(pid, inodes);
    add_ports_of(inodes, ports);
}

void process_tree_ports(pid_t root, GArray *ports)
{
    g_autoptr(GArray) tree = process_tree(root, NULL);
    g_autoptr(GHashTable) inodes = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < tree->len; i++)
        add_socket_inodes(g_array_index(tree, ProcEntry, i).pid, inodes);
    add_ports_of(inodes, ports);
}
