#include "workspace/guest/process_table.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/text.h"

enum { MAX_FREEZE_ROUNDS = 20, MAX_COMMAND_BYTES = 8192, TCP_STATE_LISTEN = 0x0A };

static size_t read_process_file(pid_t pid, const char *name, char *buffer, size_t size)
{
    char path[64];
    g_snprintf(path, sizeof path, "/proc/%d/%s", pid, name);
    auto_fd int fd = open(path, O_RDONLY | O_CLOEXEC);
    ssize_t count = fd < 0 ? 0 : read(fd, buffer, size - 1);
    buffer[MAX(count, 0)] = '\0';
    return (size_t)MAX(count, 0);
}

static bool read_row(pid_t pid, ProcessRow *row)
{
    char stat[256];
    read_process_file(pid, "stat", stat, sizeof stat);
    /* The name before it may hold anything, brackets too. */
    const char *rest = strrchr(stat, ')');
    row->pid = pid;
    return rest && sscanf(rest, ") %*c %d %d", &row->parent, &row->group) == 2;
}

static GArray *read_all_rows(void)
{
    GArray *rows = g_array_new(FALSE, FALSE, sizeof(ProcessRow));
    g_autoptr(GDir) proc = g_dir_open("/proc", 0, NULL);
    ProcessRow row;
    for (const char *name; proc && (name = g_dir_read_name(proc));)
        if (g_ascii_isdigit(*name) && read_row(atoi(name), &row))
            g_array_append_val(rows, row);
    return rows;
}

/* Moves them, so that the walk ends even if reused ids make a cycle. */
static void take_children(GArray *rows, pid_t parent, GHashTable *spared, GArray *tree)
{
    for (guint i = 0; i < rows->len;) {
        ProcessRow row = g_array_index(rows, ProcessRow, i);
        if (row.parent != parent || (spared && g_hash_table_contains(spared, GINT_TO_POINTER(row.pid)))) {
            i++;
            continue;
        }
        g_array_append_val(tree, row);
        g_array_remove_index(rows, i);
    }
}

GArray *process_tree(pid_t root, GHashTable *spared)
{
    g_autoptr(GArray) rows = read_all_rows();
    GArray *tree = g_array_new(FALSE, FALSE, sizeof(ProcessRow));
    take_children(rows, root, spared, tree);
    for (guint i = 0; i < tree->len; i++)
        take_children(rows, g_array_index(tree, ProcessRow, i).pid, NULL, tree);
    return tree;
}

static void signal_rows(const GArray *rows, int signal)
{
    for (guint i = 0; i < rows->len; i++)
        kill(g_array_index(rows, ProcessRow, i).pid, signal);
}

void process_tree_signal(pid_t root, int signal)
{
    g_autoptr(GArray) tree = process_tree(root, NULL);
    signal_rows(tree, signal);
}

/* Stops the tree's processes and adds them to `frozen`. Returns whether any was new. */
static bool freeze_round(pid_t root, GHashTable *spared, GHashTable *frozen)
{
    g_autoptr(GArray) tree = process_tree(root, spared);
    bool found_new = false;
    for (guint i = 0; i < tree->len; i++) {
        const ProcessRow *row = &g_array_index(tree, ProcessRow, i);
        /* A group is stopped atomically, with the children that it is forking at that moment. */
        kill(row->group == row->pid ? -row->pid : row->pid, SIGSTOP);
        found_new |= g_hash_table_add(frozen, GINT_TO_POINTER(row->pid));
    }
    return found_new;
}

void process_tree_kill(pid_t root, GHashTable *spared)
{
    g_autoptr(GHashTable) frozen = g_hash_table_new(NULL, NULL);
    for (int round = 0; round < MAX_FREEZE_ROUNDS && freeze_round(root, spared, frozen); round++)
        continue;
    GHashTableIter each;
    g_hash_table_iter_init(&each, frozen);
    for (void *pid; g_hash_table_iter_next(&each, &pid, NULL);)
        kill(GPOINTER_TO_INT(pid), SIGKILL);
}

char *process_command(pid_t pid)
{
    char line[MAX_COMMAND_BYTES];
    size_t size = read_process_file(pid, "cmdline", line, sizeof line);
    for (size_t i = 0; i < size; i++)
        line[i] = line[i] ? line[i] : ' ';
    return size ? g_strchomp(text_from_bytes(line, size)) : NULL;
}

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

static void add_listeners(const char *table_path, GHashTable *inodes, GArray *ports)
{
    FILE *table = fopen(table_path, "re");
    if (!table)
        return;
    for (char line[256]; fgets(line, sizeof line, table);) {
        unsigned port, state;
        unsigned long inode;
        if (sscanf(line, " %*u: %*[0-9A-F]:%x %*s %x %*s %*s %*s %*s %*s %lu", &port, &state, &inode) != 3)
            continue;
        /* Listeners come first, and the kernel walks every connection of the machine to print the rest. */
        if (state != TCP_STATE_LISTEN)
            break;
        if (g_hash_table_contains(inodes, GSIZE_TO_POINTER(inode)))
            insert_port(ports, (int)port);
    }
    fclose(table);
}

/* Going by descriptors leaves out the gateway's listeners, which share the network namespace but live outside. */
void process_tree_ports(pid_t root, GArray *ports)
{
    g_autoptr(GArray) tree = process_tree(root, NULL);
    g_autoptr(GHashTable) inodes = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < tree->len; i++)
        add_socket_inodes(g_array_index(tree, ProcessRow, i).pid, inodes);
    if (g_hash_table_size(inodes) == 0)
        return;
    add_listeners("/proc/net/tcp", inodes, ports);
    add_listeners("/proc/net/tcp6", inodes, ports);
}
