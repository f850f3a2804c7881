#include "workspace/guest/process_table.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/text.h"

enum { MAX_FREEZE_ROUNDS = 20, MAX_COMMAND_BYTES = 8192 };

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
