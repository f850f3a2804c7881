#include "bot/workspaces/workspaces.h"

#include <inttypes.h>
#include <string.h>

#include "base/error.h"
#include "base/json.h"
#include "base/log.h"
#include "bot/config/config.h"
#include "bot/config/settings.h"
#include "bot/workspaces/allowance.h"
#include "bot/workspaces/internal.h"
#include "workspace/cluster/capacity.h"

enum { BLOCKED_TIMEOUT_S = 5, CLOSE_TIMEOUT_S = 5 };

static Location location_of(Workspaces *workspaces, const WorkspaceRef *workspace)
{
    Slots *slots = workspace->sandbox == SANDBOX_SCRATCH    ? workspaces->scratch_slots
                   : workspace->sandbox == SANDBOX_STRANDED ? workspaces->stranded_slots
                                                            : workspaces->slots;
    return slots_find(slots, workspace->id).location;
}

bool workspace_is_remote(Workspaces *workspaces, const WorkspaceRef *workspace)
{
    const Host *host = location_of(workspaces, workspace).host;
    return host && !host_is_local(host);
}

json_t *workspace_call(Workspaces *workspaces, const WorkspaceRef *workspace, const char *op, json_t *args,
                       GBytes *bytes, GBytes **reply_bytes, Wait wait, GError **error)
{
    Location location = location_of(workspaces, workspace);
    if (!location.host)
        return or_null(fail(error, ERROR_WORKSPACE_LOST, "the workspace is not awake"));
    json_auto_t *addressed = args ? json_copy(args) : json_object();
    json_object_set_new(addressed, "workspace", json_string(location.name));
    return host_call(location.host, op, addressed, bytes, reply_bytes, wait, error);
}

bool workspace_request(Workspaces *workspaces, const WorkspaceRef *workspace, const char *op, json_t *args, Wait wait,
                       GError **error)
{
    json_auto_t *result = workspace_call(workspaces, workspace, op, args, NULL, NULL, wait, error);
    return result != NULL;
}

void workspace_release(Workspaces *workspaces, const WorkspaceRef *workspace)
{
    slots_release(workspaces->slots, workspace->id);
    slots_release(workspaces->scratch_slots, workspace->id);
    background_watch_idle(workspaces->background, workspace->id);
}

/* The gateway knows nothing of lanes. */
static void name_lanes(Workspaces *workspaces, const WorkspaceRef *workspace, const GPtrArray *blocked)
{
    json_auto_t *installation = workspace_installation(workspaces, workspace);
    g_autoptr(Allowance) allowance = allowance_new(workspaces->config, workspaces->store, installation);
    for (guint i = 0; i < blocked->len; i++) {
        BlockedHost *each = blocked->pdata[i];
        g_autoptr(GError) refusal = NULL;
        if (error_is(each->refusal, ERROR_HOST_NOT_ALLOWED) &&
            !allowance_check_lanes(allowance, workspace->agent, each->host, each->port, &refusal)) {
            g_clear_error(&each->refusal);
            fail_take(&each->refusal, &refusal);
            each->is_of_lane = true;
        }
    }
}

GPtrArray *workspace_take_blocked(Workspaces *workspaces, const WorkspaceRef *workspace)
{
    json_auto_t *reply = workspace_call(workspaces, workspace, "network.blocked", NULL, NULL, NULL,
                                        wait_seconds(BLOCKED_TIMEOUT_S, NULL), NULL);
    g_autoptr(GError) error = NULL;
    GPtrArray *blocked = reply ? blocked_hosts_parse(reply, &error) : NULL;
    if (error)
        log_warn("%s", error->message);
    if (blocked && blocked->len)
        name_lanes(workspaces, workspace, blocked);
    return blocked ?: blocked_hosts_new();
}

WorkspaceStatus *workspace_status(Workspaces *workspaces, const WorkspaceRef *workspace, GError **error)
{
    unsigned place = slots_position(workspaces->slots, workspace->id);
    g_autoptr(Disk) disk = NULL;
    if (!place && !disk_get(workspaces->store, workspace->id, &disk, error))
        return NULL;
    bool has_host = disk_exists(disk) && hosts_are_many(workspaces->hosts);
    const char *state = place                                                 ? "queued"
                        : slots_find(workspaces->slots, workspace->id).placed ? "awake"
                        : disk_exists(disk)                                   ? "asleep"
                                                                              : "none";
    WorkspaceStatus *status = g_new(WorkspaceStatus, 1);
    *status = (WorkspaceStatus){state, place, has_host ? g_strdup(disk->host) : NULL};
    return status;
}

void workspace_status_free(WorkspaceStatus *status)
{
    g_free(status->host);
    g_free(status);
}

/* The workspace whose disk has that name, if the store says that it is on that host. This is what keeps a host from
 * speaking for another's workspaces, and one that was given up for lost from pushing. */
static WorkspaceRef *find_sender(Workspaces *workspaces, Host *host, const char *disk_name, GError **error)
{
    g_autofree char *name = g_strndup(disk_name, strcspn(disk_name, "-"));
    g_autoptr(WorkspaceRef) workspace = workspace_ref_named(workspaces->store, name, error);
    g_autoptr(Disk) disk = NULL;
    if (!workspace || !disk_get(workspaces->store, workspace->id, &disk, error))
        return NULL;
    Location location = disk_location(workspaces, disk);
    if (location.host == host && g_str_equal(location.name, disk_name))
        return g_steal_pointer(&workspace);
    log_warn("refused the host %s a request for thread %" PRId64 ", which is not on it", host_name(host),
             workspace->thread);
    return or_null(fail(error, ERROR_PERMISSION_DENIED,
                        "this disk on %s is not the thread's workspace" NEXT_STEP
                        "Go on in the thread, which has a workspace elsewhere.",
                        host_name(host)));
}

static json_t *on_host_request(Workspaces *workspaces, Host *host, RpcRequest *request, GError **error)
{
    const char *disk = workspace_name_parse(request->args, error);
    if (disk && g_str_has_suffix(disk, SCRATCH_SUFFIX))
        return or_null(fail(error, ERROR_SANDBOX_OFF,
                            "a scratch sandbox reaches no repository" NEXT_STEP
                            "Use the repository tools, which need no sandbox."));
    g_autoptr(WorkspaceRef) workspace = disk ? find_sender(workspaces, host, disk, error) : NULL;
    if (workspace && workspace->owner == OWNER_MCP)
        return or_null(fail(error, ERROR_PERMISSION_DENIED,
                            "an MCP server reaches no repository" NEXT_STEP "Give the server access of its own."));
    return workspace ? workspaces->hooks.serve(workspaces->hooks.data, workspace, request, error) : NULL;
}

static void on_host_changed(Workspaces *workspaces, Host *host G_GNUC_UNUSED)
{
    background_scan(workspaces->background, 0);
}

/* A workspace that ended without falling asleep was in use until now, and its time to expire starts now. */
static void on_host_lost(Workspaces *workspaces, Host *host)
{
    if (slots_count_on(workspaces->slots, host) > 0)
        disks_touch_awake(workspaces->store, host_name(host), NULL);
    slots_forget(workspaces->slots, host);
    slots_forget(workspaces->scratch_slots, host);
    on_host_changed(workspaces, host);
}

static void on_probe_failed(Workspaces *workspaces, Host *host)
{
    background_probe_again(workspaces->background, host);
}

static void apply_rules(void *data, const WorkspaceRef *workspace)
{
    Workspaces *workspaces = data;
    Host *host = location_of(workspaces, workspace).host;
    g_autoptr(GError) error = NULL;
    if (host && host_state(host) == HOST_OFF)
        workspace_sleep(workspaces, workspace);
    else if (host && !start_reconfigure(workspaces, workspace, host, wait_seconds(HOST_QUICK_S, NULL), &error) &&
             !error_is(error, ERROR_WORKSPACE_LOST))
        log_warn("giving a workspace the new rules: %s", error->message);
}

void workspaces_reconfigure(Workspaces *workspaces)
{
    workspaces->lane_changes++;
    workspaces_visit_awake(workspaces, apply_rules, workspaces);
}

/* A name that is taken off the allowed list must be out of reach at once, for background jobs too. */
static void on_rules_changed(void *data)
{
    Workspaces *workspaces = data;
    scratch_end_forbidden(workspaces);
    lanes_note_registries(workspaces);
    workspaces_reconfigure(workspaces);
    background_scan(workspaces->background, 0);
}

Workspaces *workspaces_new(const char *state_dir, Store *store, Config *config, Conversations *conversations)
{
    Workspaces *workspaces = g_new(Workspaces, 1);
    *workspaces = (Workspaces){store,
                               config,
                               conversations,
                               g_strdup(state_dir),
                               .slots = slots_new(),
                               .scratch_slots = slots_new(),
                               .stranded_slots = slots_new(),
                               .background = background_new(workspaces),
                               .visits = visits_new(),
                               .closing = cancel_new(),
                               .network_lock = keyed_lock_new(),
                               .own_hosts_lock = PTHREAD_MUTEX_INITIALIZER,
                               .own_hosts = json_object(),
                               .placing = PTHREAD_MUTEX_INITIALIZER};
    return workspaces;
}

/* Among several hosts each one's own capacity is the limit, so their sum needs none. */
static void set_default_capacity(const json_t *environment)
{
    int64_t own = capacity_default();
    setting_set_default(SETTING_max_local_workspaces, own);
    setting_set_default(SETTING_max_workspaces, cluster_is_configured(environment) ? INT64_MAX : own);
}

bool workspaces_open(Workspaces *workspaces, const json_t *environment, const WorkspaceHooks *hooks, GError **error)
{
    static const HostEvents events = {on_host_request, on_host_lost, on_host_changed, on_probe_failed};
    set_default_capacity(environment);
    workspaces->hooks = *hooks;
    if (!disks_set_all_asleep(workspaces->store, error) ||
        !(workspaces->hosts = hosts_open(workspaces, environment, &events, error)) ||
        !visits_start(workspaces->visits, error) || !background_start(workspaces->background, error))
        return false;
    rules_watch(workspaces->config, on_rules_changed, workspaces);
    return true;
}

bool workspaces_start(Workspaces *workspaces, GError **error)
{
    if (!hosts_admit(workspaces->hosts, error))
        return false;
    background_scan(workspaces->background, 0);
    return true;
}

void workspaces_close(Workspaces *workspaces)
{
    cancel_trigger(workspaces->closing, NULL);
    background_stop(workspaces->background);
    for (Wait wait = wait_seconds(CLOSE_TIMEOUT_S, NULL);
         workspace_sleep_idlest(workspaces, workspaces->slots, NULL, wait);)
        continue;
    workspaces_sleep_all(workspaces);
    hosts_close(workspaces->hosts);
    visits_free(workspaces->visits);

    background_free(workspaces->background);
    hosts_free(workspaces->hosts);
    slots_free(workspaces->slots);
    slots_free(workspaces->scratch_slots);
    slots_free(workspaces->stranded_slots);
    cancel_unref(workspaces->closing);
    keyed_lock_free(workspaces->network_lock);
    json_decref(workspaces->own_hosts);
    g_free(workspaces->state_dir);
    g_free(workspaces);
}
