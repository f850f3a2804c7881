#include "workspace/host/writers.h"

GArray *activity_read(const ProcTable *table, pid_t sandbox)
{
    GArray *activity = g_array_new(FALSE, FALSE, sizeof(CommandActivity));
    g_autoptr(GPtrArray) trees = command_trees_list(table, sandbox);
    for (guint i = 0; i < trees->len; i++) {
        const CommandTree *tree = trees->pdata[i];
        CommandActivity row = {tree->id, tree->started, command_tree_sum(tree, proc_written_bytes),
                               command_tree_sum(tree, proc_cpu_ticks)};
        g_array_append_val(activity, row);
    }
    return activity;
}

static CommandActivity since(const GArray *before, CommandActivity now)
{
    for (guint i = 0; i < before->len; i++) {
        const CommandActivity *old = &g_array_index(before, CommandActivity, i);
        if (old->id != now.id || old->started != now.started)
            continue;
        now.written_bytes -= old->written_bytes;
        now.cpu_ticks -= old->cpu_ticks;
    }
    return now;
}

bool activity_is_equal(const GArray *first, const GArray *second)
{
    for (guint i = 0; i < second->len; i++) {
        CommandActivity change = since(first, g_array_index(second, CommandActivity, i));
        if (change.written_bytes || change.cpu_ticks)
            return false;
    }
    return first->len == second->len;
}

GArray *activity_find_writers(const GArray *before, const GArray *now, int64_t growth, bool may_guess)
{
    GArray *writers = g_array_new(FALSE, FALSE, sizeof(CommandActivity));
    CommandActivity busiest = {0};
    for (guint i = 0; i < now->len; i++) {
        CommandActivity change = since(before, g_array_index(now, CommandActivity, i));
        if (change.written_bytes >= growth / (2 * (int64_t)now->len))
            g_array_append_val(writers, change);
        if (change.cpu_ticks > busiest.cpu_ticks)
            busiest = change;
    }
    if (writers->len == 0 && may_guess && busiest.id)
        g_array_append_val(writers, busiest);
    return writers;
}
