#include "workspace/host/guard.h"

#include <sys/resource.h>
#include <unistd.h>

#include "base/error.h"
#include "base/json.h"
#include "base/lock.h"
#include "base/text.h"
#include "workspace/host/family.h"
#include "workspace/host/meter.h"
#include "workspace/host/throttle.h"

enum { MAX_NOTICES = 8, IDLE_CENSUS_US = 500000, ROOM_FOR_A_SHELL_MB = 16 };

struct Guard {
    pid_t sandbox;
    const Cgroup *group;
    Meter *meter;
    bool scratch;          /* it has no disk, and settings of its own */
    int64_t own_processes; /* bubblewrap and the guest */

    pthread_mutex_t lock;
    bool retired;
    Quota quota;
    GList *calls;
    json_t *notices;
    int64_t oom_kills, refused_forks;
    int64_t counted_us;
    bool disk_warned;
    Throttle throttle;
};

static int64_t weigh_threads(const CensusEntry *entry)
{
    return entry->threads;
}

static int64_t weigh_resident(const CensusEntry *entry)
{
    return entry->resident_bytes;
}

typedef struct {
    int64_t total;
    FamilyChoice heaviest; /* its id is 0 if no command is running */
    int64_t heaviest_weight;
} Weighing;

static Weighing weigh(const Guard *guard, const Census *census, Weight weight)
{
    g_autoptr(GPtrArray) families = families_list(census, guard->sandbox);
    Weighing result = {0};
    for (unsigned i = 0; i < families->len; i++) {
        const Family *family = families->pdata[i];
        int64_t sum = family_weigh(family, weight);
        result.total += sum;
        if (sum > result.heaviest_weight) {
            result.heaviest = (FamilyChoice){.id = family->id, .since = family->started};
            result.heaviest_weight = sum;
        }
    }
    return result;
}

/* Between two looks a fork bomb would fill the machine. The kernel counts this limit for each user namespace. */
static void set_fork_backstop(pid_t guest, int64_t max_processes)
{
    rlim_t most = (rlim_t)max_processes * 2;
    if (guest > 0 && most > 0)
        prlimit(guest, RLIMIT_NPROC, &(struct rlimit){most, most}, NULL);
}

Guard *guard_new(pid_t sandbox, const Cgroup *group, const char *disk, const Quota *quota)
{
    Guard *guard = g_new(Guard, 1);
    *guard = (Guard){.sandbox = sandbox, .group = group, .scratch = !disk, .quota = *quota, .notices = json_array()};
    pthread_mutex_init(&guard->lock, NULL);
    pid_t guest = census_child_of(sandbox);
    guard->meter = disk ? meter_new(disk, guest) : NULL;
    if (group)
        guard->own_processes = cgroup_count_processes(group);
    else
        set_fork_backstop(guest, quota->max_processes);
    return guard;
}

bool guard_set_quota(Guard *guard, const Quota *quota, GError **error)
{
    HOLD(&guard->lock);
    if (guard->retired || memcmp(&guard->quota, quota, sizeof *quota) == 0)
        return true;
    if (guard->group && !cgroup_set_quota(guard->group, quota, error))
        return false;
    guard->quota = *quota;
    throttle_release(&guard->throttle);
    return true;
}

void guard_free(Guard *guard)
{
    if (!guard)
        return;
    meter_free(guard->meter);
    json_decref(guard->notices);
    pthread_mutex_destroy(&guard->lock);
    g_free(guard);
}

static GError *limit_error(const Guard *guard, const char *key, const char *what, const char *amount,
                           const char *advice)
{
    g_autofree char *setting = g_strconcat(guard->scratch ? "scratch_" : "", key, NULL);
    GError *error = NULL;
    fail(&error, ERROR_LIMIT_REACHED,
         "the %s passed its %s limit of %s (%s)" NEXT_STEP
         "%s, or ask an admin to raise the limit with `thimble config set %s N`.",
         guard->scratch ? "scratch sandbox" : "workspace", what, amount, setting, advice, setting);
    return error;
}

static GError *memory_error(const Guard *guard)
{
    g_autofree char *amount = text_size((uint64_t)(guard->quota.memory_mb * MIB));
    return limit_error(guard, "memory_mb", "memory", amount, "Use less memory at once");
}

static GError *process_error(const Guard *guard)
{
    g_autofree char *amount = g_strdup_printf("%" G_GINT64_FORMAT, guard->quota.max_processes);
    return limit_error(guard, "max_processes", "process", amount, "Run fewer processes and threads at once");
}

/* Tells the requests that began by the time `started`. If there is none, leaves a notice that ends in `outcome`. */
static void blame(Guard *guard, const GError *limit, int64_t started, const char *outcome)
{
    bool told = false;
    for (GList *link = guard->calls; link; link = link->next) {
        GuardedCall *call = link->data;
        bool concerned = call->started <= started || call->works_in_job;
        if (concerned && !call->limit)
            call->limit = g_error_copy(limit);
        told |= concerned;
    }
    g_autofree char *notice = g_strdup_printf("Meanwhile %s%s.", limit->message, outcome);
    if (!told && json_array_size(guard->notices) < MAX_NOTICES && !json_array_has_text(guard->notices, notice))
        json_array_append_new(guard->notices, json_string(notice));
}

static FamilyChoice foreground(const Guard *guard)
{
    FamilyChoice choice = {.since = INT64_MAX};
    for (GList *link = guard->calls; link; link = link->next)
        choice.since = MIN(choice.since, ((const GuardedCall *)link->data)->started);
    return choice;
}

/* Ends the command that holds the most. If the rest is still too much, no one command is to blame, and all end. */
static void end_heaviest(Guard *guard, const GError *limit, Weighing weighing, int64_t too_much)
{
    bool everything = weighing.total - weighing.heaviest_weight > too_much;
    blame(guard, limit, everything ? INT64_MAX : weighing.heaviest.since, ", and a background command was ended");
    families_end(guard->sandbox, (FamilyChoice){.id = everything ? 0 : weighing.heaviest.id});
}

/* The kernel has killed the largest process and does not say whose it was. The rest of the running command goes too
 * if nothing else was there, or if this is not its first time. */
static void on_oom_kill(Guard *guard)
{
    bool certain = false;
    for (GList *link = guard->calls; link; link = link->next) {
        const GuardedCall *call = link->data;
        certain |= call->alone || call->limit;
    }
    g_autoptr(GError) limit = memory_error(guard);
    blame(guard, limit, INT64_MAX, ", and its largest process was ended");
    if (certain)
        families_end(guard->sandbox, foreground(guard));
    /* Files in /dev/shm outlive their writer, and may leave no room even for the command that would delete them. */
    if (cgroup_count_shared_bytes(guard->group) > (guard->quota.memory_mb * 9 / 10 - ROOM_FOR_A_SHELL_MB) * MIB)
        families_end_guest(guard->sandbox);
}

static void on_refused_fork(Guard *guard)
{
    g_autoptr(Census) census = census_take();
    g_autoptr(GError) limit = process_error(guard);
    Weighing weighing = weigh(guard, census, weigh_threads);
    int64_t half = guard->quota.max_processes / 2;
    /* The offender may have given up already, and what is largest now may be an innocent server. */
    if (weighing.total > half || (weighing.heaviest.id && weighing.heaviest.since >= foreground(guard).since))
        end_heaviest(guard, limit, weighing, half);
    else
        blame(guard, limit, INT64_MAX, "");
    guard->refused_forks = cgroup_count_refused_forks(guard->group);
}

static void check_cgroup(Guard *guard)
{
    if (!guard->group || guard->retired)
        return;
    int64_t oom_kills = cgroup_count_oom_kills(guard->group);
    if (oom_kills > guard->oom_kills) {
        guard->oom_kills = oom_kills;
        on_oom_kill(guard);
    }
    if (cgroup_count_refused_forks(guard->group) > guard->refused_forks)
        on_refused_fork(guard);
}

static void check_as_watchdog(Guard *guard, const Census *census)
{
    int64_t most = guard->quota.max_processes;
    Weighing weighing = weigh(guard, census, weigh_threads);
    if (most > 0 && weighing.total > most) {
        g_autoptr(GError) limit = process_error(guard);
        end_heaviest(guard, limit, weighing, most);
        return;
    }
    most = guard->quota.memory_mb * MIB;
    if (most <= 0 || weigh(guard, census, weigh_resident).total <= most)
        return;
    weighing = weigh(guard, census, census_private_bytes);
    if (weighing.total > most) {
        g_autoptr(GError) limit = memory_error(guard);
        end_heaviest(guard, limit, weighing, most);
    }
}

static bool needs_throttle(const Guard *guard)
{
    int64_t percent = guard->quota.cpu_percent;
    return percent > 0 && !cgroup_limits_cpu(guard->group) && percent < 100 * sysconf(_SC_NPROCESSORS_CONF);
}

void guard_check(Guard *guard, Census **census)
{
    HOLD(&guard->lock);
    check_cgroup(guard);
    /* Idle guards all look at the same moments, so that one census serves them. */
    int64_t now_us = g_get_monotonic_time();
    bool due = guard->calls || guard->throttle.stopped || now_us / IDLE_CENSUS_US > guard->counted_us / IDLE_CENSUS_US;
    bool throttled = due && !guard->retired && needs_throttle(guard);
    if (!due || guard->retired || (guard->group && !throttled))
        return;
    guard->counted_us = now_us;
    if (!*census)
        *census = census_take();
    if (throttled)
        throttle_check(&guard->throttle, *census, guard->sandbox, guard->quota.cpu_percent);
    if (!guard->group)
        check_as_watchdog(guard, *census);
}

/* The running command is the likeliest writer. With none, growth that goes on after a warning is a background job's. */
static void end_writers(Guard *guard)
{
    HOLD(&guard->lock);
    if (guard->retired)
        return;
    g_autofree char *amount = text_size((uint64_t)(guard->quota.disk_mb * MIB));
    g_autoptr(GError) limit = limit_error(guard, "disk_mb", "disk", amount, "Delete files, which still works");
    bool background = !guard->calls && guard->disk_warned;
    guard->disk_warned = !guard->calls;
    blame(guard, limit, INT64_MAX, background ? ", and its background commands were ended" : "");
    families_end(guard->sandbox, background ? (FamilyChoice){0} : foreground(guard));
}

static void check_disk(Guard *guard, bool call_ended)
{
    pthread_mutex_lock(&guard->lock);
    int64_t limit_bytes = guard->retired ? 0 : guard->quota.disk_mb * MIB;
    MeterMoment moment = call_ended ? METER_CALL_ENDED : guard->calls ? METER_BUSY : METER_IDLE;
    pthread_mutex_unlock(&guard->lock);
    if (!guard->meter || !meter_has_overrun(guard->meter, limit_bytes, moment))
        return;
    end_writers(guard);
    meter_accept(guard->meter);
}

void guard_check_disk(Guard *guard)
{
    check_disk(guard, false);
}

void guard_retire(Guard *guard)
{
    HOLD(&guard->lock);
    check_cgroup(guard);
    throttle_release(&guard->throttle);
    meter_remember(guard->meter);
    guard->retired = true;
}

void guard_begin(Guard *guard, GuardedCall *call, bool works_in_job)
{
    HOLD(&guard->lock);
    check_cgroup(guard);
    *call = (GuardedCall){
        .started = census_now(),
        .works_in_job = works_in_job,
        .alone = guard->group && cgroup_count_processes(guard->group) <= guard->own_processes,
    };
    guard->calls = g_list_append(guard->calls, call);
}

void guard_end(Guard *guard, GuardedCall *call)
{
    check_disk(guard, true);
    HOLD(&guard->lock);
    check_cgroup(guard);
    guard->calls = g_list_remove(guard->calls, call);
}

json_t *guard_take_notices(Guard *guard)
{
    HOLD(&guard->lock);
    json_t *notices = guard->notices;
    guard->notices = json_array();
    return notices;
}
