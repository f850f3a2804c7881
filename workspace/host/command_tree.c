#include "workspace/host/command_tree.h"

#include <signal.h>

#include "base/wait.h"

enum { FREEZE_ROUNDS = 10, END_TIMEOUT_S = 5 };

/* The guest is the only child of the outermost process. */
static const ProcEntry *find_guest(const ProcTable *table, pid_t sandbox)
{
    const ProcEntry *outermost = proc_table_find(table, sandbox);
    return outermost ? outermost->first_child : NULL;
}

bool command_tree_is_supervisor(const CommandTree *tree, const ProcEntry *member)
{
    return member->pid == tree->id && member->threads == 1 && g_str_has_prefix(member->name, "thimble");
}

int64_t command_tree_sum(const CommandTree *tree, ProcMetric metric)
{
    int64_t sum = 0;
    for (unsigned i = 0; i < tree->members->len; i++)
        sum += metric(tree->members->pdata[i]);
    return sum;
}

static void command_tree_free(void *data)
{
    CommandTree *tree = data;
    g_ptr_array_unref(tree->members);
    g_free(tree);
}

GPtrArray *command_trees_list(const ProcTable *table, pid_t sandbox)
{
    GPtrArray *trees = g_ptr_array_new_with_free_func(command_tree_free);
    const ProcEntry *guest = find_guest(table, sandbox);
    for (const ProcEntry *child = guest ? guest->first_child : NULL; child; child = child->next_sibling) {
        CommandTree *tree = g_new(CommandTree, 1);
        *tree = (CommandTree){.id = child->pid, .started = child->started, .members = g_ptr_array_new()};
        proc_add_tree(tree->members, child);
        g_ptr_array_add(trees, tree);
    }
    return trees;
}

static bool needs_signal(const ProcEntry *member, int signal_number)
{
    bool dead = member->state == 'Z' && member->threads <= 1;
    return !dead && (signal_number != SIGSTOP || member->state != 'T');
}

static bool signal_chosen(pid_t sandbox, CommandFilter filter, int signal_number)
{
    g_autoptr(ProcTable) table = proc_table_read();
    g_autoptr(GPtrArray) trees = command_trees_list(table, sandbox);
    bool found = false;
    for (unsigned i = 0; i < trees->len; i++) {
        const CommandTree *tree = trees->pdata[i];
        if ((filter.id && tree->id != filter.id) || tree->started < filter.since)
            continue;
        for (unsigned m = 0; m < tree->members->len; m++) {
            const ProcEntry *member = tree->members->pdata[m];
            if (command_tree_is_supervisor(tree, member) || !needs_signal(member, signal_number))
                continue;
            proc_signal(member, signal_number);
            found = true;
        }
    }
    return found;
}

void commands_end(pid_t sandbox, CommandFilter filter)
{
    /* Stopped first: a fork bomb would fill each place that a kill frees. */
    for (int round = 0; round < FREEZE_ROUNDS && signal_chosen(sandbox, filter, SIGSTOP); round++)
        continue;
    Wait wait = wait_seconds(END_TIMEOUT_S, NULL);
    while (signal_chosen(sandbox, filter, SIGKILL) && wait_sleep(0.01, wait, NULL))
        continue;
}

void commands_end_guest(pid_t sandbox)
{
    Wait wait = wait_seconds(END_TIMEOUT_S, NULL);
    do {
        g_autoptr(ProcTable) table = proc_table_read();
        const ProcEntry *guest = find_guest(table, sandbox);
        if (!guest || !needs_signal(guest, SIGKILL))
            return;
        proc_signal(guest, SIGKILL);
    } while (wait_sleep(0.01, wait, NULL));
}
