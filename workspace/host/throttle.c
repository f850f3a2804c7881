#include "workspace/host/throttle.h"

#include <signal.h>
#include <unistd.h>

#include "workspace/host/command_tree.h"

/* Bounds the pause that a miscount could cause: the process table is not read in one instant, so a reaped child may
 * count twice. */
#define MAX_PAUSE_S 10.0

void throttle_release(Throttle *throttle)
{
    for (unsigned i = 0; throttle->stopped && i < throttle->stopped->len; i++)
        proc_signal(&g_array_index(throttle->stopped, ProcEntry, i), SIGCONT);
    g_clear_pointer(&throttle->stopped, g_array_unref);
}

/* Supervisors go on, so that time-outs and stops still work. A process that the command itself stopped is left so. */
static void stop_tree(Throttle *throttle, const CommandTree *tree)
{
    if (!throttle->stopped)
        throttle->stopped = g_array_new(FALSE, FALSE, sizeof(ProcEntry));
    for (unsigned i = 0; i < tree->members->len; i++) {
        const ProcEntry *member = tree->members->pdata[i];
        if (command_tree_is_supervisor(tree, member) || member->state == 'T' || member->state == 'Z')
            continue;
        proc_signal(member, SIGSTOP);
        g_array_append_vals(throttle->stopped, member, 1);
    }
}

void throttle_stop(Throttle *throttle, const GPtrArray *trees)
{
    for (unsigned i = 0; i < trees->len; i++)
        stop_tree(throttle, trees->pdata[i]);
}

void throttle_check(Throttle *throttle, const ProcTable *table, pid_t sandbox, int64_t cpu_percent)
{
    g_autoptr(GPtrArray) trees = command_trees_list(table, sandbox);
    int64_t ticks = 0;
    for (unsigned i = 0; i < trees->len; i++)
        ticks += command_tree_sum(trees->pdata[i], proc_cpu_ticks);

    int64_t now_us = g_get_monotonic_time();
    double share = (double)cpu_percent / 100;
    double spent_s = (double)MAX(ticks - throttle->cpu_ticks, 0) / (double)sysconf(_SC_CLK_TCK);
    double earned_s = share * (double)(now_us - throttle->checked_us) / G_USEC_PER_SEC;
    throttle->debt_s = CLAMP(throttle->debt_s + spent_s - earned_s, 0, share * MAX_PAUSE_S);
    throttle->cpu_ticks = ticks;
    throttle->checked_us = now_us;
    if (throttle->debt_s <= 0)
        throttle_release(throttle);
    else
        throttle_stop(throttle, trees);
}
