#include "workspace/guest/process_tree.h"

#include <signal.h>

enum { MAX_FREEZE_ROUNDS = 20 };

static int compare_ids(const void *first, const void *second)
{
    return ((const ProcEntry *)first)->pid - ((const ProcEntry *)second)->pid;
}

GArray *process_tree(pid_t root, GHashTable *spared)
{
    g_autoptr(ProcTable) table = proc_table_read();
    const ProcEntry *top = proc_table_find(table, root);
    g_autoptr(GPtrArray) entries = g_ptr_array_new();
    for (const ProcEntry *child = top ? top->first_child : NULL; child; child = child->next_sibling)
        if (!spared || !g_hash_table_contains(spared, GINT_TO_POINTER(child->pid)))
            proc_add_tree(entries, child);
    GArray *tree = g_array_new(FALSE, FALSE, sizeof(ProcEntry));
    for (guint i = 0; i < entries->len; i++) {
        ProcEntry copy = *(ProcEntry *)entries->pdata[i];
        copy.first_child = copy.next_sibling = NULL;
        g_array_append_val(tree, copy);
    }
    g_array_sort(tree, compare_ids);
    return tree;
}

void process_tree_signal(pid_t root, int signal)
{
    g_autoptr(GArray) tree = process_tree(root, NULL);
    for (guint i = 0; i < tree->len; i++)
        kill(g_array_index(tree, ProcEntry, i).pid, signal);
}

/* Stops the tree's processes and adds them to `frozen`. Returns whether any was new. */
static bool freeze_round(pid_t root, GHashTable *spared, GHashTable *frozen)
{
    g_autoptr(GArray) tree = process_tree(root, spared);
    bool found_new = false;
    for (guint i = 0; i < tree->len; i++) {
        const ProcEntry *row = &g_array_index(tree, ProcEntry, i);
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
