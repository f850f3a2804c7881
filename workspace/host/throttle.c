#include "workspace/host/throttle.h"

#include <signal.h>
#include <unistd.h>

#include "workspace/host/family.h"

/* Bounds the pause that a miscount could cause: a census is not one instant, so a reaped child may count twice. */
#define MAX_PAUSE_S 10.0

static int64_t weigh_ticks(const CensusEntry *entry)
{
    return entry->cpu_ticks;
}

void throttle_release(Throttle *throttle)
{
    for (unsigned i = 0; throttle->stopped && i < throttle->stopped->len; i++)
        census_signal(&g_array_index(throttle->stopped, CensusEntry, i), SIGCONT);
    g_clear_pointer(&throttle->stopped, g_array_unref);
}

/* Supervisors go on, so that time-outs and stops still work. What a command itself stopped stays its own affair. */
static void stop_family(Throttle *throttle, const Family *family)
{
    if (!throttle->stopped)
        throttle->stopped = g_array_new(FALSE, FALSE, sizeof(CensusEntry));
    for (unsigned i = 0; i < family->members->len; i++) {
        const CensusEntry *member = family->members->pdata[i];
        if (family_is_supervisor(family, member) || member->state == 'T' || member->state == 'Z')
            continue;
        census_signal(member, SIGSTOP);
        g_array_append_vals(throttle->stopped, member, 1);
    }
}

void throttle_check(Throttle *throttle, const Census *census, pid_t sandbox, int64_t cpu_percent)
{
    g_autoptr(GPtrArray) families = families_list(census, sandbox);
    int64_t ticks = 0;
    for (unsigned i = 0; i < families->len; i++)
        ticks += family_weigh(families->pdata[i], weigh_ticks);

    int64_t now_us = g_get_monotonic_time();
    double share = (double)cpu_percent / 100;
    double spent_s = (double)MAX(ticks - throttle->cpu_ticks, 0) / (double)sysconf(_SC_CLK_TCK);
    double earned_s = share * (double)(now_us - throttle->checked_us) / G_USEC_PER_SEC;
    throttle->debt_s = CLAMP(throttle->debt_s + spent_s - earned_s, 0, share * MAX_PAUSE_S);
    throttle->cpu_ticks = ticks;
    throttle->checked_us = now_us;
    if (throttle->debt_s <= 0)
        throttle_release(throttle);
    for (unsigned i = 0; throttle->debt_s > 0 && i < families->len; i++)
        stop_family(throttle, families->pdata[i]);
}
