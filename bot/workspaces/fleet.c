#include "bot/workspaces/fleet.h"

#include "base/error.h"
#include "base/json.h"
#include "base/log.h"
#include "bot/config/settings.h"
#include "bot/store/store.h"
#include "bot/workspaces/internal.h"
#include "workspace/cluster/capacity.h"

enum { MOVE_TIMEOUT_S = 1800 };
#define LOOK_EVERY_S 0.5

/* NULL if it can take a coding workspace. */
static json_t *find_problem(Host *host, const json_t *status)
{
    json_auto_t *probe = host_last_probe(host);
    g_autoptr(GError) problem = NULL;
    if (!json_get_bool(probe, "supported", false)) {
        fail_from_json(&problem, json_object_get(probe, "problem"));
    } else if (!json_is_object(json_object_get(status, "installation"))) {
        fail(&problem, ERROR_NOT_CONFIGURED,
             "the coding sandbox is not installed there" NEXT_STEP "Run `thimble sandbox install` on that machine.");
    }
    return problem ? error_to_json(problem) : NULL;
}

static json_t *find_named(const json_t *records, const char *name)
{
    for (size_t i = 0; i < json_array_size(records); i++)
        if (g_str_equal(json_get_text(json_array_get(records, i), "name", ""), name))
            return json_array_get(records, i);
    return NULL;
}

static json_t *describe_this_machine(Workspaces *workspaces)
{
    int64_t capacity = setting_number(workspaces->config, SETTING_max_workspaces);
    if (hosts_are_many(workspaces->hosts))
        capacity = MIN(capacity, setting_number(workspaces->config, SETTING_max_local_workspaces));
    json_t *presence = machine_load();
    json_object_update_new(presence, json_pack("{s:I, s:s, s:I}", "capacity", (json_int_t)capacity, "version",
                                               THIMBLE_VERSION, "seen_at", (json_int_t)now_ms()));
    return presence;
}

static json_t *describe(Workspaces *workspaces, Host *host, const json_t *stored, const json_t *presence)
{
    static const char *const states[] = {
        [HOST_READY] = "ready", [HOST_DRAINING] = "draining", [HOST_OFF] = "off", [HOST_AWAY] = "away"};
    HostState state = host_state(host);
    json_auto_t *status = state == HOST_AWAY ? NULL : host_last_status(host);
    json_t *problem = state == HOST_READY ? find_problem(host, status) : NULL;
    json_t *row = json_pack(
        "{s:s, s:s, s:b, s:o?, s:i, s:I, s:I, s:s?, s:s?, s:I}", "name", host_name(host), "state",
        problem ? "unusable" : states[state], "draining", json_get_int(stored, "draining", 0) != 0, "problem", problem,
        "awake", (int)placement_count_awake(workspaces, host), "disks", (json_int_t)json_get_int(stored, "disks", 0),
        "stranded", (json_int_t)json_get_int(stored, "stranded", 0), "limits", json_get_text(status, "limits", NULL),
        "version", json_get_text(presence, "version", NULL), "seen_ms",
        (json_int_t)json_get_int(presence, "seen_at", json_get_int(stored, "seen_ms", 0)));
    static const char *const figures[] = {"capacity", "load_percent", "free_memory_mb", "free_disk_mb"};
    for (size_t i = 0; i < G_N_ELEMENTS(figures); i++) {
        int64_t figure = json_get_int(presence, figures[i], json_get_int(status, figures[i], -1));
        json_object_set_new(row, figures[i], figure >= 0 ? json_integer(figure) : json_null());
    }
    return row;
}

json_t *fleet_describe(Workspaces *workspaces, Wait wait, GError **error)
{
    Hosts *hosts = workspaces->hosts;
    json_auto_t *stored = store_rows(workspaces->store, error,
                                     "SELECT name, draining, seen_ms,"
                                     " (SELECT count(*) FROM disks WHERE host = name AND state != 'deleted') AS disks,"
                                     " (SELECT count(*) FROM stranded_disks WHERE host = name) AS stranded FROM hosts");
    if (!stored)
        return NULL;
    if (host_state(hosts_local(hosts)) != HOST_OFF)
        host_examine(hosts_local(hosts), false, wait);
    json_auto_t *own = describe_this_machine(workspaces);
    json_auto_t *presence = hosts_presence(hosts);
    g_autoptr(GPtrArray) list = hosts_list(hosts);
    json_t *rows = json_array();
    for (guint i = 0; i < list->len; i++) {
        const char *name = host_name(list->pdata[i]);
        json_array_append_new(rows, describe(workspaces, list->pdata[i], find_named(stored, name),
                                             host_is_local(list->pdata[i]) ? own : json_object_get(presence, name)));
    }
    return rows;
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
    return host_set_draining(host, draining, error) &&
           store_exec(workspaces->store, error, "UPDATE disks SET retry_ms = 0 WHERE host = ? AND state != 'deleted'",
                      sql_text(name));
}

static bool strand_if_on(Workspaces *workspaces, int64_t id, const char *host, Wait wait, GError **error)
{
    g_autoptr(WorkspaceRef) workspace = workspace_ref_get(workspaces->store, id, error);
    g_autoptr(Slot) slot = workspace ? slot_claim(workspaces->slots, id, wait, error) : NULL;
    json_auto_t *row = slot ? disk_read(workspaces, id, error) : NULL;
    if (!disk_exists(row) || !g_str_equal(json_get_text(row, "host", ""), host))
        return row != NULL;
    slot_give_up_place(slot);
    /* A thread that has lost nothing is not disturbed. It hears of this if it goes on. */
    return workspace_strand(workspaces, workspace, row, !json_get_int(row, "inspected", 0), error);
}

bool fleet_forget(Workspaces *workspaces, const char *name, Wait wait, GError **error)
{
    Host *host = hosts_find(workspaces->hosts, name, error);
    if (!host || !host_unlist(host, error))
        return false;
    json_auto_t *rows = store_rows(workspaces->store, error,
                                   "SELECT workspace FROM disks WHERE host = ? AND state != 'deleted'", sql_text(name));
    for (size_t i = 0; i < json_array_size(rows); i++)
        if (!strand_if_on(workspaces, json_get_int(json_array_get(rows, i), "workspace", 0), name, wait, error))
            return false;
    return rows && store_exec(workspaces->store, error, "DELETE FROM bases WHERE host = ?", sql_text(name));
}

static void move_if_unused(Workspaces *workspaces, int64_t id, Wait wait)
{
    g_autoptr(Slot) slot = slot_claim(workspaces->slots, id, wait_seconds(0, NULL), NULL);
    g_autoptr(WorkspaceRef) workspace =
        slot && !slot_is_held(slot) ? workspace_ref_get(workspaces->store, id, NULL) : NULL;
    g_autoptr(GError) error = NULL;
    if (workspace && !workspace_move_off(workspaces, workspace, slot, wait_within(wait, MOVE_TIMEOUT_S), &error))
        log_warn("a disk stays on a host that should be empty: %s", error->message);
}

static void empty(Workspaces *workspaces, Host *host, Wait wait)
{
    while (scratch_end_idlest(workspaces, host, 0))
        continue;
    json_auto_t *rows = store_rows(workspaces->store, NULL,
                                   "SELECT workspace FROM disks WHERE host = ? AND state != 'deleted'"
                                   " AND retry_ms <= ? ORDER BY used_ms DESC",
                                   sql_text(host_name(host)), sql_int(now_ms()));
    for (size_t i = 0; i < json_array_size(rows) && wait_check(wait, NULL); i++)
        move_if_unused(workspaces, json_get_int(json_array_get(rows, i), "workspace", 0), wait);
}

void workspaces_watch_hosts(void *data)
{
    Workspaces *workspaces = data;
    Wait wait = wait_forever(workspaces->closing);
    while (wait_sleep(LOOK_EVERY_S, wait, NULL)) {
        stranded_recover(workspaces, wait);
        g_autoptr(GPtrArray) hosts = hosts_list(workspaces->hosts);
        for (guint i = 0; i < hosts->len; i++)
            if (host_is_closed(hosts->pdata[i]))
                empty(workspaces, hosts->pdata[i], wait);
    }
}
