/* The workspace's processes, read from /proc. */
#pragma once
#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

typedef struct {
    pid_t pid, parent, group;
} ProcessRow;

/* An array of ProcessRow: the living processes beneath `root`, without the trees of its children in `spared`, which
 * is a set of GINT_TO_POINTER(pid) or NULL. */
GArray *process_tree(pid_t root, GHashTable *spared);

void process_tree_signal(pid_t root, int signal);

/* Freezes the tree before killing it, so that nothing escapes by forking meanwhile. */
void process_tree_kill(pid_t root, GHashTable *spared);

/* The command line as valid UTF-8, or NULL if the process has gone. */
char *process_command(pid_t pid);
