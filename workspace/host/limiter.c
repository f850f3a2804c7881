#include "workspace/host/limiter.h"

#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/error.h"
#include "base/json.h"
#include "base/lock.h"
#include "base/text.h"
#include "workspace/host/command_tree.h"
#include "workspace/host/disk_meter.h"
#include "workspace/host/overdraft.h"
#include "workspace/host/throttle.h"
#include "workspace/host/writers.h"

enum { MAX_NOTICES = 8, IDLE_CHECK_US = 500000, ROOM_FOR_A_SHELL_MB = 16, TICKS_TO_STOP = 2 };

#define WRITES_BLOCKED \
    "The workspace has taken too much of the disk space that must stay free (min_free_disk_mb), so commands cannot " \
    "write to files until some are deleted."

struct Limiter {
    pid_t sandbox;
    const Cgroup *group;
    DiskMeter *meter;
    bool scratch;          /* it has no disk, and settings of its own */
    int64_t own_processes; /* bubblewrap and the guest */

    _Atomic int64_t min_free_bytes;

    pthread_mutex_t lock;
    bool retired;
    Limits limits;
    GList *calls;
    json_t *notices;
    int64_t oom_kills, refused_forks;
    int64_t counted_us;
    bool disk_warned;
    Throttle throttle;

    bool paused;
    pthread_cond_t resumed;
    GArray *baseline_activity; /* NULL if there is no baseline */
    DiskUsage baseline_usage;
    bool call_ended; /* since the baseline, so growth may be that of a command that has gone */
    Overdraft overdraft;
};

static int64_t count_threads(const ProcEntry *entry)
{
    return entry->threads;
}

static int64_t count_resident_bytes(const ProcEntry *entry)
{
    return entry->resident_bytes;
}

typedef struct {
    int64_t total;
    CommandFilter largest; /* its id is 0 if no command is running */
    int64_t largest_amount;
} Usage;

static Usage measure_usage(const Limiter *limiter, const ProcTable *table, ProcMetric metric)
{
    g_autoptr(GPtrArray) trees = command_trees_list(table, limiter->sandbox);
    Usage result = {0};
    for (unsigned i = 0; i < trees->len; i++) {
        const CommandTree *tree = trees->pdata[i];
        int64_t sum = command_tree_sum(tree, metric);
        result.total += sum;
        if (sum > result.largest_amount) {
            result.largest = (CommandFilter){.id = tree->id, .since = tree->started};
            result.largest_amount = sum;
        }
    }
    return result;
}

/* Between two checks a fork bomb would fill the machine. The kernel counts this limit for each user namespace. */
static void set_process_rlimit(pid_t guest, int64_t max_processes)
{
    rlim_t most = (rlim_t)max_processes * 2;
    if (guest > 0 && max_processes != LIMIT_NONE)
        prlimit(guest, RLIMIT_NPROC, &(struct rlimit){most, most}, NULL);
}

Limiter *limiter_new(pid_t sandbox, const Cgroup *group, const char *disk, const Limits *limits)
{
    Limiter *limiter = g_new(Limiter, 1);
    *limiter =
        (Limiter){.sandbox = sandbox, .group = group, .scratch = !disk, .limits = *limits, .notices = json_array()};
    pthread_mutex_init(&limiter->lock, NULL);
    pthread_cond_init(&limiter->resumed, NULL);
    limiter->min_free_bytes = disk ? limits->min_free_disk_mb * MIB : 0;
    pid_t guest = proc_first_child(sandbox);
    limiter->meter = disk ? disk_meter_new(disk, guest) : NULL;
    if (group)
        limiter->own_processes = cgroup_count_processes(group);
    else
        set_process_rlimit(guest, limits->max_processes);
    return limiter;
}

bool limiter_set_limits(Limiter *limiter, const Limits *limits, GError **error)
{
    HOLD(&limiter->lock);
    if (limiter->retired || memcmp(&limiter->limits, limits, sizeof *limits) == 0)
        return true;
    limiter->min_free_bytes = limiter->meter ? limits->min_free_disk_mb * MIB : 0;
    if (limiter->group && !cgroup_set_limits(limiter->group, limits, error))
        return false;
    limiter->limits = *limits;
    if (!limiter->paused)
        throttle_release(&limiter->throttle);
    return true;
}

void limiter_free(Limiter *limiter)
{
    if (!limiter)
        return;
    disk_meter_free(limiter->meter);
    json_decref(limiter->notices);
    g_clear_pointer(&limiter->baseline_activity, g_array_unref);
    pthread_cond_destroy(&limiter->resumed);
    pthread_mutex_destroy(&limiter->lock);
    g_free(limiter);
}

static GError *limit_error(const Limiter *limiter, const char *key, const char *what, const char *amount,
                           const char *advice)
{
    g_autofree char *setting = g_strconcat(limiter->scratch ? "scratch_" : "", key, NULL);
    GError *error = NULL;
    fail(&error, ERROR_LIMIT_REACHED,
         "the %s passed its %s limit of %s (%s)" NEXT_STEP
         "%s, or ask an admin to raise the limit with `thimble config set %s N`.",
         limiter->scratch ? "scratch sandbox" : "workspace", what, amount, setting, advice, setting);
    return error;
}

static GError *memory_error(const Limiter *limiter)
{
    g_autofree char *amount = text_size((uint64_t)(limiter->limits.memory_mb * MIB));
    return limit_error(limiter, "memory_mb", "memory", amount, "Use less memory at once");
}

static GError *process_error(const Limiter *limiter)
{
    g_autofree char *amount = g_strdup_printf("%" G_GINT64_FORMAT, limiter->limits.max_processes);
    return limit_error(limiter, "max_processes", "process", amount, "Run fewer processes and threads at once");
}

/* Tells the requests that began by the time `started`. If there is none, leaves a notice that ends in `outcome`. */
static void report_limit(Limiter *limiter, const GError *limit, int64_t started, const char *outcome)
{
    bool told = false;
    for (GList *link = limiter->calls; link; link = link->next) {
        LimitedCall *call = link->data;
        bool concerned = call->started <= started || call->works_in_job;
        if (concerned && !call->limit)
            call->limit = g_error_copy(limit);
        told |= concerned;
    }
    g_autofree char *notice = g_strdup_printf("Meanwhile %s%s.", limit->message, outcome);
    if (!told && json_array_size(limiter->notices) < MAX_NOTICES && !json_array_has_text(limiter->notices, notice))
        json_array_append_new(limiter->notices, json_string(notice));
}

static CommandFilter foreground(const Limiter *limiter)
{
    CommandFilter filter = {.since = INT64_MAX};
    for (GList *link = limiter->calls; link; link = link->next)
        filter.since = MIN(filter.since, ((const LimitedCall *)link->data)->started);
    return filter;
}

/* Ends the command that holds the most. If the rest is still too much, no one command is to blame, and all end. */
static void end_largest(Limiter *limiter, const GError *limit, Usage usage, int64_t too_much)
{
    bool everything = usage.total - usage.largest_amount > too_much;
    report_limit(limiter, limit, everything ? INT64_MAX : usage.largest.since, ", and a background command was ended");
    commands_end(limiter->sandbox, (CommandFilter){.id = everything ? 0 : usage.largest.id});
}

/* The kernel has killed the largest process and does not say whose it was. The rest of the running command goes too
 * if nothing else was there, or if this is not its first time. */
static void on_oom_kill(Limiter *limiter)
{
    bool certain = false;
    for (GList *link = limiter->calls; link; link = link->next) {
        const LimitedCall *call = link->data;
        certain |= call->alone || call->limit;
    }
    g_autoptr(GError) limit = memory_error(limiter);
    report_limit(limiter, limit, INT64_MAX, ", and its largest process was ended");
    if (certain)
        commands_end(limiter->sandbox, foreground(limiter));
    /* Files in /dev/shm outlive their writer, and may leave no room even for the command that would delete them. */
    if (cgroup_count_shared_bytes(limiter->group) > (limiter->limits.memory_mb * 9 / 10 - ROOM_FOR_A_SHELL_MB) * MIB)
        commands_end_guest(limiter->sandbox);
}

static void on_refused_fork(Limiter *limiter)
{
    g_autoptr(ProcTable) table = proc_table_read();
    g_autoptr(GError) limit = process_error(limiter);
    Usage usage = measure_usage(limiter, table, count_threads);
    int64_t half = limiter->limits.max_processes / 2;
    /* The offender may have given up already, and what is largest now may be an innocent server. */
    if (usage.total > half || (usage.largest.id && usage.largest.since >= foreground(limiter).since))
        end_largest(limiter, limit, usage, half);
    else
        report_limit(limiter, limit, INT64_MAX, "");
    limiter->refused_forks = cgroup_count_refused_forks(limiter->group);
}

static void check_cgroup(Limiter *limiter)
{
    if (!limiter->group || limiter->retired)
        return;
    int64_t oom_kills = cgroup_count_oom_kills(limiter->group);
    if (oom_kills > limiter->oom_kills) {
        limiter->oom_kills = oom_kills;
        on_oom_kill(limiter);
    }
    if (cgroup_count_refused_forks(limiter->group) > limiter->refused_forks)
        on_refused_fork(limiter);
}

static void check_as_watchdog(Limiter *limiter, const ProcTable *table)
{
    int64_t most = limiter->limits.max_processes;
    Usage usage = measure_usage(limiter, table, count_threads);
    if (most > 0 && usage.total > most) {
        g_autoptr(GError) limit = process_error(limiter);
        end_largest(limiter, limit, usage, most);
        return;
    }
    most = limiter->limits.memory_mb * MIB;
    if (most <= 0 || measure_usage(limiter, table, count_resident_bytes).total <= most)
        return;
    usage = measure_usage(limiter, table, proc_private_bytes);
    if (usage.total > most) {
        g_autoptr(GError) limit = memory_error(limiter);
        end_largest(limiter, limit, usage, most);
    }
}

static bool needs_throttle(const Limiter *limiter)
{
    int64_t percent = limiter->limits.cpu_percent;
    return percent > 0 && !limiter->paused && !cgroup_limits_cpu(limiter->group) &&
           percent < 100 * sysconf(_SC_NPROCESSORS_CONF);
}

static void check_processes(Limiter *limiter, ProcTable **table)
{
    check_cgroup(limiter);
    /* Idle limiters all check at the same moments, so that one process table serves them. */
    int64_t now_us = g_get_monotonic_time();
    bool due =
        limiter->calls || limiter->throttle.stopped || now_us / IDLE_CHECK_US > limiter->counted_us / IDLE_CHECK_US;
    bool throttled = due && !limiter->retired && needs_throttle(limiter);
    if (!due || limiter->retired || (limiter->group && !throttled))
        return;
    limiter->counted_us = now_us;
    if (!*table)
        *table = proc_table_read();
    if (throttled)
        throttle_check(&limiter->throttle, *table, limiter->sandbox, limiter->limits.cpu_percent);
    if (!limiter->group)
        check_as_watchdog(limiter, *table);
}

/* Another thread holds the lock for as long as a command takes to die, and the other workspaces must not wait for it.
 */
void limiter_check(Limiter *limiter, ProcTable **table)
{
    if (pthread_mutex_trylock(&limiter->lock) != 0)
        return;
    check_processes(limiter, table);
    pthread_mutex_unlock(&limiter->lock);
}

/* The running command is the likeliest writer. With none, growth that goes on after a warning is a background job's. */
static void end_for_disk_limit(Limiter *limiter)
{
    HOLD(&limiter->lock);
    if (limiter->retired)
        return;
    g_autofree char *amount = text_size((uint64_t)(limiter->limits.disk_mb * MIB));
    g_autoptr(GError) limit = limit_error(limiter, "disk_mb", "disk", amount, "Delete files, which still works");
    bool background = !limiter->calls && limiter->disk_warned;
    limiter->disk_warned = !limiter->calls;
    report_limit(limiter, limit, INT64_MAX, background ? ", and its background commands were ended" : "");
    commands_end(limiter->sandbox, background ? (CommandFilter){0} : foreground(limiter));
}

static void check_disk(Limiter *limiter, bool call_ended)
{
    pthread_mutex_lock(&limiter->lock);
    int64_t limit_bytes = limiter->retired ? 0 : limiter->limits.disk_mb * MIB;
    MeterMoment moment = call_ended ? METER_CALL_ENDED : limiter->calls ? METER_BUSY : METER_IDLE;
    pthread_mutex_unlock(&limiter->lock);
    if (!limiter->meter || !disk_meter_has_overrun(limiter->meter, limit_bytes, moment))
        return;
    end_for_disk_limit(limiter);
    disk_meter_accept(limiter->meter);
}

void limiter_check_disk(Limiter *limiter)
{
    check_disk(limiter, false);
}

void limiter_retire(Limiter *limiter)
{
    HOLD(&limiter->lock);
    check_cgroup(limiter);
    throttle_release(&limiter->throttle);
    disk_meter_remember(limiter->meter);
    limiter->retired = true;
}

void limiter_begin(Limiter *limiter, LimitedCall *call, bool works_in_job, Wait wait)
{
    HOLD(&limiter->lock);
    while (limiter->paused && wait_condition(&limiter->resumed, &limiter->lock, wait, NULL))
        continue;
    check_cgroup(limiter);
    *call = (LimitedCall){
        .started = proc_now(),
        .works_in_job = works_in_job,
        .alone = limiter->group && cgroup_count_processes(limiter->group) <= limiter->own_processes,
    };
    limiter->calls = g_list_append(limiter->calls, call);
}

void limiter_end(Limiter *limiter, LimitedCall *call)
{
    check_disk(limiter, true);
    HOLD(&limiter->lock);
    check_cgroup(limiter);
    limiter->calls = g_list_remove(limiter->calls, call);
    limiter->call_ended = true;
}

bool limiter_blocks_writes(Limiter *limiter)
{
    int64_t minimum = limiter->min_free_bytes;
    int64_t usable = minimum ? disk_meter_space(limiter->meter).usable_bytes : 0;
    pthread_mutex_lock(&limiter->lock);
    bool must_measure = overdraft_note_space(&limiter->overdraft, usable, minimum);
    pthread_mutex_unlock(&limiter->lock);
    if (!must_measure)
        return false;
    int64_t size = disk_meter_measure(limiter->meter).bytes;
    HOLD(&limiter->lock);
    return overdraft_note_size(&limiter->overdraft, size, usable);
}

json_t *limiter_take_notices(Limiter *limiter)
{
    bool is_blocked = limiter_blocks_writes(limiter);
    HOLD(&limiter->lock);
    json_t *notices = limiter->notices;
    if (is_blocked)
        json_array_append_new(notices, json_string(WRITES_BLOCKED));
    limiter->notices = json_array();
    return notices;
}

int64_t limiter_min_free_bytes(Limiter *limiter)
{
    return limiter->min_free_bytes;
}

static bool fail_low_space(const Limiter *limiter, GError **error)
{
    g_autofree char *amount = text_size((uint64_t)limiter->min_free_bytes);
    return fail(error, ERROR_LIMIT_REACHED,
                "the workspace went on writing when the machine's disk was down to the %s that must stay free "
                "(min_free_disk_mb)" NEXT_STEP
                "Delete files, which still works, or ask the operator for more disk space.",
                amount);
}

bool limiter_check_upload(Limiter *limiter, int64_t offset, size_t bytes, GError **error)
{
    /* The pieces before this one count although they are on the disk, since the guest copies them at the end. */
    int64_t minimum = limiter->min_free_bytes, size = offset + (int64_t)bytes;
    return !minimum || size <= DISK_SLACK_BYTES || disk_meter_space(limiter->meter).usable_bytes - size >= minimum ||
           fail_low_space(limiter, error);
}

static void report_low_space(Limiter *limiter, int64_t started)
{
    g_autoptr(GError) limit = NULL;
    fail_low_space(limiter, &limit);
    report_limit(limiter, limit, started, ", and a background command was ended");
}

static bool ignores_stop(const Limiter *limiter, const ProcEntry *process)
{
    const GArray *stopped = limiter->throttle.stopped;
    for (guint i = 0; stopped && i < stopped->len; i++) {
        const ProcEntry *then = &g_array_index(stopped, ProcEntry, i);
        if (then->pid == process->pid)
            return process->cpu_ticks - then->cpu_ticks >= TICKS_TO_STOP;
    }
    return false;
}

static bool check_stopped(Limiter *limiter, const CommandTree *tree, bool shrinking)
{
    bool stopped = true;
    for (guint i = 0; i < tree->members->len; i++) {
        const ProcEntry *member = tree->members->pdata[i];
        if (command_tree_is_supervisor(tree, member) || !proc_can_run(member))
            continue;
        stopped = false;
        if (!shrinking || !ignores_stop(limiter, member))
            continue;
        report_low_space(limiter, tree->started);
        /* First, since commands_end would wait for it to stop. */
        proc_signal(member, SIGKILL);
        commands_end(limiter->sandbox, (CommandFilter){.id = tree->id});
        break;
    }
    return stopped;
}

bool limiter_pause(Limiter *limiter, const ProcTable *table, bool shrinking)
{
    if (!limiter->min_free_bytes)
        return false;
    HOLD(&limiter->lock);
    if (limiter->retired)
        return false;
    limiter->paused = true;
    g_autoptr(GPtrArray) trees = command_trees_list(table, limiter->sandbox);
    /* A process that was running when the table was read may have had a child since, or may be about to. */
    guint stopped_before = limiter->throttle.stopped ? limiter->throttle.stopped->len : 0;
    throttle_stop(&limiter->throttle, trees);
    bool running = limiter->throttle.stopped && limiter->throttle.stopped->len > stopped_before;
    for (guint i = 0; i < trees->len; i++)
        running |= !check_stopped(limiter, trees->pdata[i], shrinking);
    return running;
}

void limiter_resume(Limiter *limiter)
{
    HOLD(&limiter->lock);
    if (limiter->paused)
        throttle_release(&limiter->throttle);
    limiter->paused = false;
    pthread_cond_broadcast(&limiter->resumed);
}

/* In an overdrawn workspace the rest end too, or jobs that were started earlier could take turns at writing. */
static void end_growing_commands(Limiter *limiter, const GArray *activity, int64_t growth, bool is_overdrawn)
{
    g_autoptr(GArray) writers =
        activity_find_writers(limiter->baseline_activity, activity, growth, !limiter->call_ended);
    for (guint i = 0; i < writers->len; i++) {
        const CommandActivity *writer = &g_array_index(writers, CommandActivity, i);
        report_low_space(limiter, writer->started);
        commands_end(limiter->sandbox, (CommandFilter){.id = writer->id});
    }
    if (is_overdrawn && writers->len > 0 && writers->len < activity->len) {
        report_low_space(limiter, INT64_MAX);
        commands_end(limiter->sandbox, (CommandFilter){0});
    }
}

void limiter_end_writers(Limiter *limiter, const ProcTable *table, DiskSpace space, int64_t too_much)
{
    g_autoptr(GArray) activity = activity_read(table, limiter->sandbox);
    const GArray *before = limiter->baseline_activity;
    if (space.usable_bytes >= limiter->min_free_bytes || activity->len == 0 ||
        (before && activity_is_equal(before, activity)))
        return;
    DiskUsage usage = disk_meter_measure(limiter->meter);
    int64_t growth = MAX(usage.bytes - limiter->baseline_usage.bytes,
                         (usage.files - limiter->baseline_usage.files) * space.bytes_per_inode);
    HOLD(&limiter->lock);
    bool was_overdrawn = limiter->overdraft.is_overdrawn;
    bool is_overdrawn = overdraft_note_size(&limiter->overdraft, usage.bytes, space.usable_bytes);
    /* Slow growth adds up, so the baseline stays. */
    if (limiter->retired || (before && growth > 0 && growth < too_much))
        return;
    if (before && growth > 0)
        end_growing_commands(limiter, activity, growth, was_overdrawn && is_overdrawn);
    limiter_forget_baseline(limiter);
    limiter->baseline_activity = g_steal_pointer(&activity);
    limiter->baseline_usage = usage;
    limiter->call_ended = false;
}

void limiter_forget_baseline(Limiter *limiter)
{
    g_clear_pointer(&limiter->baseline_activity, g_array_unref);
}
