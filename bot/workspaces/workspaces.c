#include "bot/workspaces/workspaces.h"

#include <string.h>

#include "base/error.h"
#include "base/json.h"
#include "base/log.h"
#include "bot/config/config.h"
#include "bot/store/store.h"
#include "bot/workspaces/allowance.h"
#include "bot/workspaces/internal.h"

enum { BLOCKED_TIMEOUT_S = 5, CLOSE_TIMEOUT_S = 5 };

WorkspaceRef *workspace_sandbox(Workspaces *workspaces, int64_t id, WorkspaceSandbox sandbox, GError **error)
{
    WorkspaceRef *workspace = workspace_ref_get(workspaces->store, id, error);
    if (workspace)
        workspace->sandbox = sandbox;
    return workspace;
}

static Site site_of(Workspaces *workspaces, const WorkspaceRef *workspace)
{
    Slots *slots = workspace->sandbox == SANDBOX_SCRATCH    ? workspaces->scratch_slots
                   : workspace->sandbox == SANDBOX_STRANDED ? workspaces->stranded_slots
                                                            : workspaces->slots;
    return slots_site(slots, workspace->id);
}

bool workspace_is_remote(Workspaces *workspaces, const WorkspaceRef *workspace)
{
    const Host *host = site_of(workspaces, workspace).host;
    return host && !host_is_local(host);
}

json_t *workspace_call(Workspaces *workspaces, const WorkspaceRef *workspace, const char *op, json_t *args,
                       GBytes *bytes, GBytes **reply_bytes, Wait wait, GError **error)
{
    Site site = site_of(workspaces, workspace);
    if (!site.host)
        return or_null(fail(error, ERROR_WORKSPACE_LOST, "the workspace is not awake"));
    json_auto_t *addressed = args ? json_copy(args) : json_object();
    json_object_set_new(addressed, "workspace", json_string(site.name));
    return host_call(site.host, op, addressed, bytes, reply_bytes, wait, error);
}

bool workspace_tell(Workspaces *workspaces, const WorkspaceRef *workspace, const char *op, json_t *args, Wait wait,
                    GError **error)
{
    json_auto_t *result = workspace_call(workspaces, workspace, op, args, NULL, NULL, wait, error);
    return result != NULL;
}

void workspace_release(Workspaces *workspaces, const WorkspaceRef *workspace)
{
    slots_let_go(workspaces->slots, workspace->id);
    slots_let_go(workspaces->scratch_slots, workspace->id);
}

GPtrArray *workspace_take_blocked(Workspaces *workspaces, const WorkspaceRef *workspace)
{
    json_auto_t *reply = workspace_call(workspaces, workspace, "network.blocked", NULL, NULL, NULL,
                                        wait_seconds(BLOCKED_TIMEOUT_S, NULL), NULL);
    g_autoptr(GError) error = NULL;
    GPtrArray *blocked = reply ? blocked_hosts_parse(reply, &error) : NULL;
    if (error)
        log_warn("%s", error->message);
    return blocked ?: g_ptr_array_new();
}

json_t *workspace_describe(Workspaces *workspaces, const WorkspaceRef *workspace)
{
    unsigned position = slots_position(workspaces->slots, workspace->id);
    if (position)
        return json_pack("{s:s, s:i}", "state", "queued", "place", (int)position);
    json_auto_t *row = disk_read(workspaces, workspace->id, NULL);
    bool has_host = disk_exists(row) && hosts_are_many(workspaces->hosts);
    const char *state = slots_is_placed(workspaces->slots, workspace->id) ? "awake"
                        : disk_exists(row)                                ? "asleep"
                                                                          : "none";
    return json_pack("{s:s, s:s*}", "state", state, "host", has_host ? json_get_text(row, "host", NULL) : NULL);
}

/* The thread whose disk has that name, if the store says that it is on that host. This is what keeps a host from
 * speaking for another's workspaces, and one that was given up for lost from pushing. */
static WorkspaceRef *find_speaker(Workspaces *workspaces, Host *host, const char *disk, GError **error)
{
    g_autofree char *name = g_strndup(disk, strcspn(disk, "-"));
    g_autoptr(WorkspaceRef) workspace = workspace_ref_named(workspaces->store, name, error);
    json_auto_t *row = workspace ? disk_read(workspaces, workspace->id, error) : NULL;
    if (!row)
        return NULL;
    Site site = disk_site(workspaces, row);
    if (disk_exists(row) && site.host == host && g_str_equal(site.name, disk))
        return g_steal_pointer(&workspace);
    log_warn("refused the host %s a request for thread %" G_GINT64_FORMAT ", which is not on it", host_name(host),
             workspace->thread);
    return or_null(fail(error, ERROR_PERMISSION_DENIED,
                        "this disk on %s is not the thread's workspace" NEXT_STEP
                        "Go on in the thread, which has a workspace elsewhere.",
                        host_name(host)));
}

static json_t *on_host_request(Workspaces *workspaces, Host *host, RpcRequest *request, GError **error)
{
    const char *disk = json_require_text(request->args, "workspace", error);
    if (disk && g_str_has_suffix(disk, SCRATCH_SUFFIX))
        return or_null(fail(error, ERROR_SANDBOX_OFF,
                            "a scratch sandbox reaches no repository" NEXT_STEP
                            "Use the repository tools, which need no sandbox."));
    g_autoptr(WorkspaceRef) workspace = disk ? find_speaker(workspaces, host, disk, error) : NULL;
    return workspace ? workspaces->hooks.serve(workspaces->hooks.data, workspace, request, error) : NULL;
}

/* A workspace that ended without falling asleep was in use until now, and its time to expire starts now. */
static void on_host_lost(Workspaces *workspaces, Host *host)
{
    if (slots_count_on(workspaces->slots, host) > 0)
        store_exec(workspaces->store, NULL, "UPDATE disks SET used_ms = ? WHERE state = 'awake' AND host = ?",
                   sql_int(now_ms()), sql_text(host_name(host)));
    slots_forget(workspaces->slots, host);
    slots_forget(workspaces->scratch_slots, host);
}

static void apply_rules(void *data, const WorkspaceRef *workspace)
{
    Workspaces *workspaces = data;
    Host *host = site_of(workspaces, workspace).host;
    if (!host)
        return;
    if (host_state(host) == HOST_OFF) {
        workspace_sleep(workspaces, workspace);
        return;
    }
    json_auto_t *status = host_last_status(host);
    json_auto_t *allowance = allowance_describe(workspaces->config, json_object_get(status, "installation"));
    g_autoptr(GError) error = NULL;
    if (!workspace_tell(workspaces, workspace, "workspace.configure", allowance, wait_seconds(HOST_QUICK_S, NULL),
                        &error) &&
        !error_is(error, ERROR_WORKSPACE_LOST))
        log_warn("giving a workspace the new rules: %s", error->message);
}

/* A name that is taken off the allowed list must be out of reach at once, for background jobs too. */
static void on_rules_changed(void *workspaces)
{
    scratch_end_forbidden(workspaces);
    workspaces_visit_awake(workspaces, apply_rules, workspaces);
}

Workspaces *workspaces_new(const char *state_dir, Store *store, Config *config, Conversations *conversations)
{
    Workspaces *workspaces = g_new(Workspaces, 1);
    *workspaces = (Workspaces){g_intern_string(state_dir),
                               store,
                               config,
                               conversations,
                               .slots = slots_new(),
                               .scratch_slots = slots_new(),
                               .stranded_slots = slots_new(),
                               .closing = cancel_new(),
                               .lock = PTHREAD_MUTEX_INITIALIZER,
                               .errand_ended = PTHREAD_COND_INITIALIZER};
    return workspaces;
}

bool workspaces_open(Workspaces *workspaces, const json_t *environment, const WorkspaceHooks *hooks, GError **error)
{
    if (!store_exec(workspaces->store, error, "UPDATE disks SET state = 'asleep', used_ms = ? WHERE state = 'awake'",
                    sql_int(now_ms())))
        return false;
    workspaces->hooks = *hooks;
    const HostEvents events = {.request = on_host_request, .lost = on_host_lost};
    if (!(workspaces->hosts = hosts_open(workspaces, environment, &events, error)) ||
        !(workspaces->idle_watcher = task_start(workspaces_watch_idle, workspaces, error)) ||
        !(workspaces->disk_watcher = task_start(workspaces_watch_disks, workspaces, error)))
        return false;
    rules_watch(workspaces->config, on_rules_changed, workspaces);
    return true;
}

bool workspaces_start(Workspaces *workspaces, GError **error)
{
    return !hosts_are_many(workspaces->hosts) ||
           (hosts_admit(workspaces->hosts, error) &&
            (workspaces->host_watcher = task_start(workspaces_watch_hosts, workspaces, error)));
}

void workspaces_close(Workspaces *workspaces)
{
    cancel_trigger(workspaces->closing, NULL);
    task_join(workspaces->idle_watcher);
    task_join(workspaces->disk_watcher);
    task_join(workspaces->host_watcher);
    workspaces_sleep_idle(workspaces, 0, wait_seconds(CLOSE_TIMEOUT_S, NULL));
    workspaces_sleep_all(workspaces);
    hosts_close(workspaces->hosts);
    visits_await_end(workspaces);

    hosts_free(workspaces->hosts);
    slots_free(workspaces->slots);
    slots_free(workspaces->scratch_slots);
    slots_free(workspaces->stranded_slots);
    cancel_unref(workspaces->closing);
    g_free(workspaces);
}
