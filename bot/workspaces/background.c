/* What happens to workspaces and hosts as time passes. Each workspace, disk and host has a key of its own on a work
 * queue, so one that is slow holds up no other. The scan only reads, and hands out what is due. */
#include <inttypes.h>

#include "base/error.h"
#include "base/log.h"
#include "bot/config/settings.h"
#include "bot/workspaces/internal.h"

enum { SCAN_EVERY_S = 30, CHECK_HOST_EVERY_S = 30, PROBE_AGAIN_S = 10, DISK_TIMEOUT_S = 1800, MAX_RETRY_S = 3600 };
enum { THREADS_PER_DISK_QUEUE = 8 };
#define SCAN_DELAY_S 0.5 /* changes that come together share a scan */
#define LOCKED_RETRY_S 0.5

typedef enum { QUEUE_SCAN, QUEUE_IDLE, QUEUE_SCRATCH, QUEUE_HOST, QUEUE_PROBE, QUEUE_COUNT } QueueKind;

/* Thousands of disks can fall due together, so their threads are limited. Each host has these queues to itself, so
 * that neither a silent host nor slow saves can use up the threads of other work. */
typedef enum { DISKS_TO_DELETE, DISKS_TO_SAVE, DISKS_STRANDED } DiskQueueKind;

struct Background {
    Workspaces *workspaces;
    WorkQueue *queues[QUEUE_COUNT];
    GHashTable *disk_queues; /* by host and kind; only the scan uses the table */
};

static void add_workspace(WorkQueue *queue, int64_t workspace, double seconds)
{
    g_autofree char *key = g_strdup_printf("%" PRId64, workspace);
    work_queue_add_after(queue, key, seconds);
}

/* A scratch sandbox has nothing to move, so it leaves a closed host by ending. */
static double idle_time_left(Workspaces *workspaces, const SlotState *state)
{
    bool is_scratch = state->workspace.sandbox == SANDBOX_SCRATCH;
    if (is_scratch && state->location.host && host_is_closed(state->location.host))
        return 0;
    int64_t most_s = setting_number(workspaces->config, is_scratch ? SETTING_scratch_idle_s : SETTING_idle_sleep_s);
    return MAX((double)most_s - state->idle_s, 0);
}

static double sleep_if_idle(Workspaces *workspaces, Slots *slots, const WorkItem *item)
{
    SlotState state = slots_find(slots, work_item_id(item));
    if (!state.placed || state.held || cancel_is_triggered(workspaces->closing))
        return WORK_DONE;
    g_autoptr(Slot) slot = slot_try_lock(slots, &state.workspace);
    if (!slot)
        return LOCKED_RETRY_S;
    state = slot_state(slot);
    double left_s = idle_time_left(workspaces, &state);
    Life life = disk_life(workspaces, slot, NULL);
    life.idle_too_long = left_s <= 0;
    LifeStep step = life_next_step(&life, ON_IDLE);
    if (step == LIFE_SLEEP)
        workspace_sleep_idle(workspaces, slot, wait_forever(workspaces->closing));
    return step == LIFE_DONE && life.awake ? left_s : WORK_DONE;
}

static double run_idle(void *data, const WorkItem *item)
{
    Workspaces *workspaces = data;
    return sleep_if_idle(workspaces, workspaces->slots, item);
}

static double run_scratch(void *data, const WorkItem *item)
{
    Workspaces *workspaces = data;
    return sleep_if_idle(workspaces, workspaces->scratch_slots, item);
}

static void start_idle_timer(Background *background, const SlotState *state)
{
    QueueKind kind = state->workspace.sandbox == SANDBOX_SCRATCH ? QUEUE_SCRATCH : QUEUE_IDLE;
    if (state->placed && !state->held)
        add_workspace(background->queues[kind], state->workspace.id, idle_time_left(background->workspaces, state));
}

void background_watch_idle(Background *background, int64_t workspace)
{
    Workspaces *workspaces = background->workspaces;
    SlotState own = slots_find(workspaces->slots, workspace),
              scratch = slots_find(workspaces->scratch_slots, workspace);
    start_idle_timer(background, &own);
    start_idle_timer(background, &scratch);
    /* A draining host has been waiting for this turn to end. */
    if (own.location.host && host_is_closed(own.location.host))
        background_scan(background, 0);
}

/* A command that runs without the service moves nothing, since no other host can join it. */
static bool may_drain(Workspaces *workspaces)
{
    return hosts_cluster(workspaces->hosts) != NULL;
}

static double run_disk(void *data, const WorkItem *item)
{
    Workspaces *workspaces = data;
    g_autoptr(WorkspaceRef) workspace = workspace_ref_get(workspaces->store, work_item_id(item), NULL);
    if (!workspace || cancel_is_triggered(workspaces->closing))
        return WORK_DONE;
    g_autoptr(Slot) slot = slot_try_lock(workspaces->slots, workspace);
    if (!slot)
        return LOCKED_RETRY_S;
    Wait wait = wait_seconds(DISK_TIMEOUT_S, workspaces->closing);
    g_autoptr(GError) error = NULL;
    if (may_drain(workspaces) && !disk_handle(workspaces, slot, ON_DRAIN, NULL, wait, &error))
        log_warn("a disk stays on a host that should be empty: %s", error->message);
    else if (!disk_handle(workspaces, slot, ON_EXPIRY, NULL, wait, &error))
        log_warn("an expired disk is kept: %s", error->message);
    return WORK_DONE;
}

static double run_stranded(void *data, const WorkItem *item)
{
    Workspaces *workspaces = data;
    if (!cancel_is_triggered(workspaces->closing))
        stranded_recover(workspaces, item->key, wait_seconds(DISK_TIMEOUT_S, workspaces->closing));
    return WORK_DONE;
}

static WorkQueue *disk_queue(Background *background, const char *host, DiskQueueKind kind)
{
    g_autofree char *name = g_strdup_printf("%s %d", host, (int)kind);
    WorkQueue *queue = g_hash_table_lookup(background->disk_queues, name);
    if (!queue) {
        queue = work_queue_new(&(WorkQueueOptions){.work = kind == DISKS_STRANDED ? run_stranded : run_disk,
                                                   .data = background->workspaces,
                                                   .max_threads = THREADS_PER_DISK_QUEUE});
        g_hash_table_insert(background->disk_queues, g_steal_pointer(&name), queue);
    }
    g_autoptr(GError) error = NULL;
    if (!work_queue_start(queue, &error))
        log_error("starting work on disks: %s", error->message);
    return queue;
}

/* This only sorts them. What happens to each is decided under its lock. */
static void add_disks(Background *background, const GPtrArray *disks)
{
    Workspaces *workspaces = background->workspaces;
    for (guint i = 0; i < disks->len; i++) {
        const Disk *disk = disks->pdata[i];
        if (disk->retry_ms > now_ms() || slots_find(workspaces->slots, disk->workspace).held)
            continue;
        g_autoptr(WorkspaceRef) workspace =
            disk->inspected ? workspace_ref_get(workspaces->store, disk->workspace, NULL) : NULL;
        bool is_clean = workspace && !workspaces->hooks.has_unpushed_work(workspaces->hooks.data, workspace);
        add_workspace(disk_queue(background, disk->host, is_clean ? DISKS_TO_DELETE : DISKS_TO_SAVE), disk->workspace,
                      0);
    }
}

static bool scan_host(Background *background, Host *host, GError **error)
{
    Workspaces *workspaces = background->workspaces;
    if (host_state(host) == HOST_AWAY)
        return true;
    work_queue_add_after(background->queues[QUEUE_HOST], host_name(host), CHECK_HOST_EVERY_S);
    if (!may_drain(workspaces))
        return true;
    g_auto(GStrv) stranded = stranded_disks_due(workspaces->store, host_name(host), error);
    for (char **name = stranded; name && *name; name++)
        work_queue_add(disk_queue(background, host_name(host), DISKS_STRANDED), *name);
    if (!stranded || !host_is_closed(host))
        return stranded != NULL;
    g_autoptr(GPtrArray) disks = disks_on_host(workspaces->store, host_name(host), error);
    if (disks)
        add_disks(background, disks);
    return disks != NULL;
}

static void scan_idle(Background *background, Slots *slots)
{
    g_autoptr(GArray) placed = slots_list_placed(slots);
    for (guint i = 0; i < placed->len; i++)
        start_idle_timer(background, &g_array_index(placed, SlotState, i));
}

/* Tells the threads whose disks are near their end, and hands out those that have reached it. */
static bool scan_unused(Background *background, int64_t *next_ms, GError **error)
{
    Workspaces *workspaces = background->workspaces;
    int64_t now = now_ms(), age_ms = disk_notice_age_ms(workspaces);
    g_autoptr(GPtrArray) unused = disks_unused_since(workspaces->store, now - age_ms, error);
    if (!unused || !disks_next_due(workspaces->store, age_ms, now, next_ms, error))
        return false;
    g_autoptr(GPtrArray) expired = g_ptr_array_new();
    for (guint i = 0; i < unused->len; i++) {
        Disk *disk = unused->pdata[i];
        if (!disk_tell(workspaces, disk, false, error))
            return false;
        int64_t due_ms = disk_expires_ms(workspaces, disk);
        if (due_ms <= now)
            g_ptr_array_add(expired, disk);
        else if (due_ms != INT64_MAX)
            *next_ms = MIN(*next_ms ?: due_ms, due_ms);
    }
    add_disks(background, expired);
    return true;
}

static bool scan(Background *background, int64_t *next_ms, GError **error)
{
    Workspaces *workspaces = background->workspaces;
    scan_idle(background, workspaces->slots);
    scan_idle(background, workspaces->scratch_slots);
    if (!scan_unused(background, next_ms, error))
        return false;
    g_autoptr(GPtrArray) hosts = hosts_list(workspaces->hosts);
    for (guint i = 0; i < hosts->len; i++)
        if (!scan_host(background, hosts->pdata[i], error))
            return false;
    return true;
}

static double run_scan(void *data, const WorkItem *item G_GNUC_UNUSED)
{
    Workspaces *workspaces = data;
    g_autoptr(GError) error = NULL;
    int64_t next_ms = 0;
    if (!scan(workspaces->background, &next_ms, &error)) {
        log_warn("looking for disks that are due: %s", error->message);
        return WORK_FAILED;
    }
    return next_ms ? CLAMP((double)(next_ms - now_ms()) / 1000, SCAN_DELAY_S, SCAN_EVERY_S) : SCAN_EVERY_S;
}

void background_scan(Background *background, double seconds)
{
    work_queue_add_after(background->queues[QUEUE_SCAN], "scan", MAX(seconds, SCAN_DELAY_S));
}

int64_t background_plan_retry(Background *background)
{
    int64_t pause_s = MIN(setting_number(background->workspaces->config, SETTING_disk_keep_s), MAX_RETRY_S);
    background_scan(background, (double)pause_s);
    return now_ms() + pause_s * 1000;
}

/* This is also how a new installation on another machine comes to be known. */
static double run_host(void *data, const WorkItem *item)
{
    Workspaces *workspaces = data;
    Host *host = hosts_named(workspaces->hosts, item->key);
    Wait wait = wait_forever(workspaces->closing);
    if (host_state(host) == HOST_AWAY)
        return WORK_DONE;
    if ((host_is_local(host) ? host_refresh_status(host, wait, NULL) : host_examine(host, false, wait, NULL)) &&
        disks_make_room(workspaces, host, wait, NULL))
        disks_warn_of_eviction(workspaces, host);
    return CHECK_HOST_EVERY_S;
}

/* A host that is away is probed when it joins. */
static double run_probe(void *data, const WorkItem *item)
{
    Workspaces *workspaces = data;
    Host *host = hosts_named(workspaces->hosts, item->key);
    g_auto(HostInfo) info = host_info(host);
    if (info.probe.supported || host_state(host) == HOST_AWAY)
        return WORK_DONE;
    if (host_state(host) != HOST_OFF)
        host_examine(host, true, wait_forever(workspaces->closing), NULL);
    return PROBE_AGAIN_S;
}

void background_probe_again(Background *background, Host *host)
{
    work_queue_add_after(background->queues[QUEUE_PROBE], host_name(host), PROBE_AGAIN_S);
}

Background *background_new(Workspaces *workspaces)
{
    static const Work work[] = {[QUEUE_SCAN] = run_scan,
                                [QUEUE_IDLE] = run_idle,
                                [QUEUE_SCRATCH] = run_scratch,
                                [QUEUE_HOST] = run_host,
                                [QUEUE_PROBE] = run_probe};
    Background *background = g_new(Background, 1);
    *background = (Background){workspaces, .disk_queues = g_hash_table_new_full(g_str_hash, g_str_equal, g_free,
                                                                                (GDestroyNotify)work_queue_free)};
    for (int kind = 0; kind < QUEUE_COUNT; kind++)
        background->queues[kind] = work_queue_new(&(WorkQueueOptions){.work = work[kind], .data = workspaces});
    return background;
}

bool background_start(Background *background, GError **error)
{
    for (int kind = 0; kind < QUEUE_COUNT; kind++)
        if (!work_queue_start(background->queues[kind], error))
            return false;
    background_scan(background, 0);
    return true;
}

void background_stop(Background *background)
{
    for (int kind = 0; kind < QUEUE_COUNT; kind++)
        work_queue_stop(background->queues[kind], NULL);
    g_hash_table_remove_all(background->disk_queues);
}

void background_free(Background *background)
{
    for (int kind = 0; kind < QUEUE_COUNT; kind++)
        work_queue_free(background->queues[kind]);
    g_hash_table_unref(background->disk_queues);
    g_free(background);
}
