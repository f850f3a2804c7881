/* Asking a host to start a sandbox, with the limits and the network that fit its purpose. */
#include "base/json.h"
#include "base/lock.h"
#include "bot/config/config.h"
#include "bot/workspaces/allowance.h"
#include "bot/workspaces/bases.h"
#include "bot/workspaces/internal.h"
#include "workspace/lanes/settings.h"

/* No agent's name begins with a hyphen. */
#define CACHE_OF_NO_AGENT "-shared"

bool start_sandbox(Workspaces *workspaces, Slot *slot, const StartRequest *request, Context *context,
                   StartResult *result, Wait wait, GError **error)
{
    json_auto_t *args = start_request_format(request);
    json_auto_t *reply = workspace_call(workspaces, slot_workspace(slot), "workspace.start", args, NULL, NULL,
                                        wait_within(wait, HOST_SLOW_S), error);
    if (!reply || !start_result_parse(reply, result, error))
        return false;
    for (size_t i = 0; context && i < json_array_size(result->notices); i++)
        context_notice(context, "%s", json_string_value(json_array_get(result->notices, i)));
    result->notices = NULL;
    return true;
}

/* Only the workspaces of an installation that has ever had other registries than its first pay for this. */
static bool point_clients(Workspaces *workspaces, const WorkspaceRef *workspace, const Allowance *allowance, Wait wait,
                          GError **error)
{
    if (!allowance_moves_clients(allowance))
        return true;
    g_autoptr(GArray) registries = allowance_registries(allowance, workspace->agent);
    json_auto_t *args = client_settings_command(registries);
    json_object_set_new(args, "timeout_s", json_integer(HOST_QUICK_S));
    return workspace_request(workspaces, workspace, "guest.run", args, wait_within(wait, HOST_QUICK_S), error);
}

void workspace_set_own_hosts(Workspaces *workspaces, const WorkspaceRef *workspace, const json_t *hosts)
{
    HOLD(&workspaces->own_hosts_lock);
    if (hosts)
        json_object_set_new(workspaces->own_hosts, workspace->name, json_deep_copy(hosts));
    else
        json_object_del(workspaces->own_hosts, workspace->name);
}

static json_t *hosts_for(Workspaces *workspaces, const WorkspaceRef *workspace, const Allowance *allowance)
{
    if (workspace->owner != OWNER_MCP)
        return allowance_hosts(allowance, workspace->agent);
    HOLD(&workspaces->own_hosts_lock);
    return allowance_hosts_with(allowance, workspace->agent, json_object_get(workspaces->own_hosts, workspace->name));
}

static Allowance *allowance_of(Workspaces *workspaces, const WorkspaceRef *workspace, const json_t *installation,
                               GError **error)
{
    g_autoptr(Allowance) allowance = allowance_new(workspaces->config, workspaces->store, installation);
    return workspace_ref_has_strangers_code(workspaces->store, workspace->id, &allowance->for_stranger, error)
               ? g_steal_pointer(&allowance)
               : NULL;
}

bool start_reconfigure(Workspaces *workspaces, const WorkspaceRef *workspace, Host *host, Wait wait, GError **error)
{
    /* Lanes change without a new version of the rules, so the host cannot tell which of two lists is the later. */
    g_autoptr(HeldKey) held = keyed_lock_acquire(workspaces->network_lock, workspace->name, wait, error);
    if (!held)
        return false;
    g_auto(HostInfo) info = host_info(host);
    g_autoptr(Allowance) allowance = allowance_of(workspaces, workspace, info.status.installation, error);
    if (!allowance)
        return false;
    json_auto_t *hosts = hosts_for(workspaces, workspace, allowance);
    json_auto_t *args = workspace_config_format(
        &(WorkspaceConfig){allowance->rules->version, hosts, allowance_limits(workspaces->config)});
    return workspace_request(workspaces, workspace, "workspace.configure", args, wait, error) &&
           point_clients(workspaces, workspace, allowance, wait, error);
}

bool start_for_use(Workspaces *workspaces, Slot *slot, WorkspaceSeed seed, Context *context, StartResult *result,
                   Wait wait, GError **error)
{
    const WorkspaceRef *workspace = slot_workspace(slot);
    Host *host = slot_state(slot).location.host;
    g_auto(HostInfo) info = host_info(host);
    unsigned lane_changes = workspaces->lane_changes;
    g_autoptr(Allowance) allowance = allowance_of(workspaces, workspace, info.status.installation, error);
    if (!allowance)
        return false;
    json_auto_t *hosts = hosts_for(workspaces, workspace, allowance);
    const char *cache = *workspace->agent ? workspace->agent : CACHE_OF_NO_AGENT;
    /* A base and the cache hold what variables and private registries have brought. */
    g_autofree char *base =
        base_find(workspaces, host_name(host), workspace, allowance->for_stranger ? NULL : seed.repo, seed.mirror,
                  info.status.installation);
    StartRequest request = {.config = {allowance->rules->version, hosts, allowance_limits(workspaces->config)},
                            .borrow = host_is_local(host) ? seed.mirror : NULL,
                            .base = base,
                            .cache = allowance->for_stranger ? NULL : cache,
                            .background = workspace->owner == OWNER_BASE || workspace->gives_way,
                            .leave_spares = workspace->gives_way};
    if (!start_sandbox(workspaces, slot, &request, context, result, wait, error))
        return false;
    /* If the rules changed on the way, their watcher may have come too early to find this workspace. */
    if (request.config.version != rules_version(workspaces->config) || lane_changes != workspaces->lane_changes)
        return start_reconfigure(workspaces, workspace, host, wait, error);
    return !result->started || point_clients(workspaces, workspace, allowance, wait, error);
}

/* Saving needs no network, and must be able to write on a disk that is over its limit. */
bool start_for_saving(Workspaces *workspaces, Slot *slot, const char *borrow, bool *was_missing, Wait wait,
                      GError **error)
{
    json_auto_t *no_hosts = json_array();
    StartRequest request = {{rules_version(workspaces->config), no_hosts, allowance_limits(workspaces->config)},
                            .borrow = borrow};
    request.config.limits.disk_mb = LIMIT_NONE;
    request.config.limits.min_free_disk_mb /= 2;
    StartResult result = {0};
    bool started = start_sandbox(workspaces, slot, &request, NULL, &result, wait, error);
    *was_missing = result.created;
    return started;
}
