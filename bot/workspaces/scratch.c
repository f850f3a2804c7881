#include "bot/workspaces/scratch.h"

#include "base/error.h"
#include "bot/config/settings.h"
#include "bot/policy/authorize.h"
#include "bot/workspaces/internal.h"

static void end_if_forbidden(void *data, const WorkspaceRef *workspace)
{
    Workspaces *workspaces = data;
    Slots *slots = workspaces->scratch_slots;
    Host *host = slots_find(slots, workspace->id).location.host;
    if (authorize(workspaces->config, NULL, ACTION_WORK, .agent = workspace->agent) &&
        !(host && host_state(host) == HOST_OFF))
        return;
    g_autoptr(Slot) slot = slot_lock(slots, workspace, wait_seconds(HOST_QUICK_S, NULL), NULL);
    if (slot)
        workspace_halt(workspaces, slot);
    else
        workspace_end_processes(workspaces, workspace);
}

void scratch_end_forbidden(Workspaces *workspaces)
{
    visits_run(workspaces->visits, workspaces->scratch_slots, end_if_forbidden, workspaces);
}

bool scratch_is_running(Workspaces *workspaces, const WorkspaceRef *workspace)
{
    return slots_find(workspaces->scratch_slots, workspace->id).placed;
}

static bool await_place(Workspaces *workspaces, Context *context, Slot *slot, GError **error)
{
    unsigned shown = 0;
    for (unsigned position;
         (position = slot_take_place(slot, setting_number(workspaces->config, SETTING_max_scratch_sandboxes)));) {
        if (position == 1 && workspace_sleep_idlest(workspaces, workspaces->scratch_slots, NULL, context->wait))
            continue;
        if (position != shown) {
            g_autofree char *step = g_strdup_printf("Waiting for a scratch sandbox: number %u in line", position);
            context_progress(context, step, NULL);
        }
        shown = position;
        if (!slot_wait(slot, context->wait, error))
            return fail_prefix(error, "waiting for a scratch sandbox, since all are in use (max_scratch_sandboxes)");
    }
    if (shown)
        context_progress(context, "Running code", NULL);
    return true;
}

static StartRequest start_request(Config *config)
{
    Limits limits = {
        .memory_mb = setting_number(config, SETTING_scratch_memory_mb),
        .max_processes = setting_number(config, SETTING_scratch_max_processes),
        .cpu_percent = setting_number(config, SETTING_scratch_cpu_percent) ?: LIMIT_NONE,
        .disk_mb = LIMIT_NONE,
    };
    return (StartRequest){
        .config.limits = limits, .memory_disk_mb = setting_number(config, SETTING_scratch_disk_mb), .bare = true};
}

static bool start(Workspaces *workspaces, Context *context, Slot *slot, GError **error)
{
    StartRequest request = start_request(workspaces->config);
    StartResult result;
    int64_t starts = 0;
    if (!start_sandbox(workspaces, slot, &request, context, &result, context->wait, error) ||
        (result.started && !scratch_starts_add(workspaces->store, context->workspace->thread, &starts, error)))
        return false;
    if (starts > 1)
        context_notice(context, "This is a new scratch sandbox: the files that were made in the last one are gone.");
    return true;
}

/* It has no disk, so one whose host is away just begins again on another. */
static bool find_location(Workspaces *workspaces, Context *context, const WorkspaceRef *scratch, Slot *slot,
                          GError **error)
{
    Host *host = slot_state(slot).location.host;
    if (host && (host_state(host) == HOST_READY || host_state(host) == HOST_DRAINING))
        return true;
    g_autoptr(SandboxProbe) probe = host_state(hosts_local(workspaces->hosts)) == HOST_OFF
                                        ? workspaces_probe(workspaces, false, context->wait, NULL)
                                        : NULL;
    if (probe && probe->problem)
        return fail_take(error, &probe->problem);
    g_autofree char *name = g_strconcat(scratch->name, SCRATCH_SUFFIX, NULL);
    host =
        placement_await_host(workspaces, context, slot, &(PlacementRequest){.workspace = scratch, .name = name}, error);
    if (host)
        slot_set_location(slot, location_at(host, name));
    return host != NULL;
}

WorkspaceRef *scratch_wake(Workspaces *workspaces, Context *context, GError **error)
{
    int64_t asked_us = g_get_monotonic_time();
    g_autoptr(WorkspaceRef) scratch = g_memdup2(context->workspace, sizeof(WorkspaceRef));
    scratch->sandbox = SANDBOX_SCRATCH;
    g_autoptr(Slot) slot = slot_lock_for_turn(workspaces->scratch_slots, scratch, context->wait, error);
    bool was_placed = slot && slot_state(slot).placed;
    bool placed = slot && await_place(workspaces, context, slot, error);
    bool located = placed && find_location(workspaces, context, scratch, slot, error);
    context->queued_ms += (g_get_monotonic_time() - asked_us) / 1000;
    if (!placed)
        return NULL;
    slot_hold(slot);
    if (located && start(workspaces, context, slot, error))
        return g_steal_pointer(&scratch);
    if (!was_placed || !located)
        workspace_halt(workspaces, slot);
    return NULL;
}
