#include "bot/workspaces/fleet.h"

#include "base/error.h"
#include "bot/config/settings.h"
#include "bot/store/bases.h"
#include "bot/workspaces/internal.h"
#include "workspace/cluster/capacity.h"

/* NULL if it can take a coding workspace. */
static json_t *find_problem(const HostInfo *info)
{
    g_autoptr(GError) problem = NULL;
    if (!info->probe.supported)
        fail_from_json(&problem, info->probe.problem);
    else if (!info->status.installation)
        fail(&problem, ERROR_NOT_CONFIGURED,
             "the coding sandbox is not installed there" NEXT_STEP "Run `thimble sandbox install` on that machine.");
    return problem ? error_to_json(problem) : NULL;
}

static const HostRow *find_row(const GPtrArray *rows, const Host *host)
{
    static const HostRow none = {0};
    for (guint i = 0; i < rows->len; i++)
        if (g_str_equal(((const HostRow *)rows->pdata[i])->name, host_name(host)))
            return rows->pdata[i];
    return &none;
}

static HostReport report_this_machine(Workspaces *workspaces, const HostInfo *info)
{
    int64_t capacity = setting_number(workspaces->config, SETTING_max_workspaces);
    if (hosts_are_many(workspaces->hosts))
        capacity = MIN(capacity, setting_number(workspaces->config, SETTING_max_local_workspaces));
    HostReport report = capacity_describe_machine();
    report.capacity = capacity;
    report.free_disk_mb = info->status.free_disk_mb;
    return report;
}

static json_t *figure(bool known, int64_t value)
{
    return known ? json_integer(value) : json_null();
}

static json_t *describe(Workspaces *workspaces, Host *host, const HostRow *row, const json_t *presence)
{
    static const char *const states[] = {
        [HOST_READY] = "ready", [HOST_DRAINING] = "draining", [HOST_OFF] = "off", [HOST_AWAY] = "away"};
    HostState state = host_state(host);
    g_auto(HostInfo) info = state == HOST_AWAY ? (HostInfo){0} : host_info(host);
    bool is_local = host_is_local(host);
    HostReport report = is_local ? report_this_machine(workspaces, &info) : (HostReport){0};
    int64_t seen_ms = is_local ? now_ms() : row->seen_ms;
    bool known = is_local || host_presence(host, presence, &report, &seen_ms);
    json_t *problem = state == HOST_READY ? find_problem(&info) : NULL;
    return json_pack("{s:s, s:s, s:b, s:o?, s:i, s:I, s:I, s:s?, s:s?, s:I, s:o, s:o, s:o, s:o}", "name",
                     host_name(host), "state", problem ? "unusable" : states[state], "draining", row->draining,
                     "problem", problem, "awake", (int)placement_count_awake(workspaces, host), "disks",
                     (json_int_t)row->disks, "stranded", (json_int_t)row->stranded, "limits", info.status.limits,
                     "version", report.version, "seen_ms", (json_int_t)seen_ms, "capacity",
                     figure(known, report.capacity), "load_percent", figure(known, report.load_percent),
                     "free_memory_mb", figure(known, report.free_memory_mb), "free_disk_mb",
                     figure(is_local ? info.status_json != NULL : known, report.free_disk_mb));
}

json_t *fleet_describe(Workspaces *workspaces, Wait wait, GError **error)
{
    Hosts *hosts = workspaces->hosts;
    g_autoptr(GPtrArray) rows = host_rows_list(workspaces->store, error);
    if (!rows)
        return NULL;
    if (host_state(hosts_local(hosts)) != HOST_OFF)
        host_examine(hosts_local(hosts), false, wait, NULL);
    json_auto_t *presence = hosts_presence(hosts);
    g_autoptr(GPtrArray) list = hosts_list(hosts);
    json_t *described = json_array();
    for (guint i = 0; i < list->len; i++)
        json_array_append_new(described,
                              describe(workspaces, list->pdata[i], find_row(rows, list->pdata[i]), presence));
    return described;
}

NatsState fleet_nats_state(Workspaces *workspaces, GError **error)
{
    Cluster *cluster = hosts_cluster(workspaces->hosts);
    return !cluster ? NATS_UNUSED : cluster_check(cluster, error) ? NATS_UP : NATS_DOWN;
}

bool fleet_drain(Workspaces *workspaces, const char *name, bool draining, GError **error)
{
    Host *host = hosts_find(workspaces->hosts, name, error);
    if (!host)
        return false;
    if (draining && !hosts_are_many(workspaces->hosts))
        return fail(error, ERROR_NOT_CONFIGURED,
                    "there is no other host for its threads, since THIMBLE_NATS_URL is not set" NEXT_STEP
                    "Add a host as docs/hosts.md describes, or stop all work with `thimble pause`.");
    /* Draining again is the way to retry at once what could not be moved. */
    return disks_clear_retries(workspaces->store, name, error) && host_set_draining(host, draining, error);
}

static bool strand_if_on(Workspaces *workspaces, int64_t id, const char *host, Wait wait, GError **error)
{
    g_autoptr(WorkspaceRef) workspace = workspace_ref_get(workspaces->store, id, error);
    g_autoptr(Slot) slot = workspace ? slot_lock(workspaces->slots, workspace, wait, error) : NULL;
    g_autoptr(Disk) disk = NULL;
    if (!slot || !disk_get(workspaces->store, id, &disk, error))
        return false;
    Life life = disk_life(workspaces, slot, disk);
    if (life_next_step(&life, ON_HOST_GONE) != LIFE_STRAND || !g_str_equal(disk->host, host))
        return true;
    slot_give_up_place(slot);
    /* A thread that has lost nothing is not disturbed. It hears of this if it goes on. */
    return stranded_add(workspaces, slot, disk, life_strands_work(&life), error);
}

bool fleet_forget(Workspaces *workspaces, const char *name, Wait wait, GError **error)
{
    Host *host = hosts_find(workspaces->hosts, name, error);
    g_autoptr(GPtrArray) disks =
        host && host_unlist(host, error) ? disks_on_host(workspaces->store, name, error) : NULL;
    for (guint i = 0; disks && i < disks->len; i++)
        if (!strand_if_on(workspaces, ((const Disk *)disks->pdata[i])->workspace, name, wait, error))
            return false;
    return disks && base_rows_delete(workspaces->store, name, error);
}
