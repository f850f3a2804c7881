#include "workspace/host/throttle.h"

#include <signal.h>
#include <unistd.h>

/* Bounds the pause that a miscount could cause: a census is not one instant, so a reaped child may count twice. */
#define MAX_PAUSE_S 10.0

void throttle_release(Throttle *throttle)
{
    for (unsigned i = 0; throttle->stopped && i < throttle->stopped->len; i++)
        census_signal(&g_array_index(throttle->stopped, CensusEntry, i), SIGCONT);
    g_clear_pointer(&throttle->stopped, g_array_unref);
}

/* Thimble's own programs go on, so that time-outs and stops still work. What a command stopped stays its own affair. */
static void stop_commands(Throttle *throttle, const GPtrArray *tree, pid_t guest)
{
    if (!throttle->stopped)
        throttle->stopped = g_array_new(FALSE, FALSE, sizeof(CensusEntry));
    for (unsigned i = 0; i < tree->len; i++) {
        const CensusEntry *entry = tree->pdata[i];
        bool ours = entry->pid == guest || (entry->parent == guest && g_str_has_prefix(entry->name, "thimble"));
        if (ours || entry->state == 'T' || entry->state == 'Z')
            continue;
        census_signal(entry, SIGSTOP);
        g_array_append_vals(throttle->stopped, entry, 1);
    }
}

void throttle_check(Throttle *throttle, const CensusEntry *guest, int64_t cpu_percent)
{
    g_autoptr(GPtrArray) tree = g_ptr_array_new();
    census_add_tree(tree, guest);
    int64_t ticks = 0;
    for (unsigned i = 0; i < tree->len; i++)
        ticks += ((const CensusEntry *)tree->pdata[i])->cpu_ticks;

    int64_t now_us = g_get_monotonic_time();
    double share = (double)cpu_percent / 100;
    double spent_s = (double)(ticks - throttle->cpu_ticks) / (double)sysconf(_SC_CLK_TCK);
    double earned_s = share * (double)(now_us - throttle->checked_us) / G_USEC_PER_SEC;
    throttle->debt_s = CLAMP(throttle->debt_s + spent_s - earned_s, 0, share * MAX_PAUSE_S);
    throttle->cpu_ticks = ticks;
    throttle->checked_us = now_us;
    if (throttle->debt_s > 0)
        stop_commands(throttle, tree, guest->pid);
    else
        throttle_release(throttle);
}
