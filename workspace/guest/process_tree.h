/* Listing and ending the processes beneath one of the workspace's own. */
#pragma once
#include "workspace/proc/table.h"

/* An array of ProcEntry, without their links: the living processes beneath `root`, without the trees of its children in
 * `spared`, which is a set of GINT_TO_POINTER(pid) or NULL. */
GArray *process_tree(pid_t root, GHashTable *spared);

void process_tree_signal(pid_t root, int signal);

/* Freezes the tree before killing it, so that nothing escapes by forking meanwhile. */
void process_tree_kill(pid_t root, GHashTable *spared);
