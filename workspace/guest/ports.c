#include "workspace/guest/ports.h"

#include <stdio.h>

#include "workspace/guest/process_tree.h"
#include "workspace/proc/listeners.h"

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

/* Going by descriptors leaves out the gateway's listeners, which share the network namespace but live outside. */
static void add_ports_of(GHashTable *inodes, GArray *ports)
{
    if (g_hash_table_size(inodes) == 0)
        return;
    g_autoptr(GArray) listeners = tcp_listeners();
    for (guint i = 0; i < listeners->len; i++) {
        const TcpListener *listener = &g_array_index(listeners, TcpListener, i);
        if (g_hash_table_contains(inodes, GSIZE_TO_POINTER(listener->inode)))
            insert_port(ports, listener->port);
    }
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
