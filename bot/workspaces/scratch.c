#include "bot/workspaces/scratch.h"

#include "base/error.h"
#include "base/json.h"
#include "bot/config/settings.h"
#include "bot/policy/authorize.h"
#include "bot/store/store.h"
#include "bot/workspaces/internal.h"
#include "workspace/protocol/host_messages.h"

static void end_processes(Workspaces *workspaces, int64_t id)
{
    g_autoptr(WorkspaceRef) scratch = workspace_sandbox(workspaces, id, SANDBOX_SCRATCH, NULL);
    if (scratch)
        workspace_end_processes(workspaces, scratch);
}

static void end(Workspaces *workspaces, Slot *slot)
{
    end_processes(workspaces, slot_workspace(slot));
    slot_give_up_place(slot);
}

bool scratch_end_idlest(Workspaces *workspaces, const Host *host, int64_t idle_s)
{
    g_autoptr(Slot) slot = slots_claim_idle(workspaces->scratch_slots, host, idle_s);
    if (slot)
        end(workspaces, slot);
    return slot != NULL;
}

static void end_if_forbidden(void *data, const WorkspaceRef *workspace)
{
    Workspaces *workspaces = data;
    Slots *slots = workspaces->scratch_slots;
    Host *host = slots_site(slots, workspace->id).host;
    if (authorize(workspaces->config, NULL, ACTION_WORK, .agent = workspace->agent) &&
        !(host && host_state(host) == HOST_OFF))
        return;
    g_autoptr(Slot) slot = slot_claim(slots, workspace->id, wait_seconds(HOST_QUICK_S, NULL), NULL);
    if (slot)
        end(workspaces, slot);
    else
        end_processes(workspaces, workspace->id);
}

void scratch_end_forbidden(Workspaces *workspaces)
{
    visit_placed(workspaces, workspaces->scratch_slots, end_if_forbidden, workspaces);
}

bool scratch_is_running(Workspaces *workspaces, const WorkspaceRef *workspace)
{
    return slots_is_placed(workspaces->scratch_slots, workspace->id);
}

static bool await_place(Workspaces *workspaces, Context *context, Slot *slot, GError **error)
{
    unsigned shown = 0;
    for (unsigned position;
         (position = slot_take_place(slot, setting_number(workspaces->config, SETTING_max_scratch_sandboxes)));) {
        if (position == 1 && scratch_end_idlest(workspaces, NULL, 0))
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

static json_t *start_arguments(Workspaces *workspaces)
{
    Limits limits = {
        .memory_mb = setting_number(workspaces->config, SETTING_scratch_memory_mb),
        .max_processes = setting_number(workspaces->config, SETTING_scratch_max_processes),
        .cpu_percent = setting_number(workspaces->config, SETTING_scratch_cpu_percent) ?: LIMIT_NONE,
        .disk_mb = LIMIT_NONE,
    };
    int64_t disk_mb = setting_number(workspaces->config, SETTING_scratch_disk_mb);
    return start_request_format(&(StartRequest){.config.limits = limits, .memory_disk_mb = disk_mb, .bare = true});
}

static bool tell_if_not_the_first(Workspaces *workspaces, Context *context, GError **error)
{
    json_auto_t *row = store_row(workspaces->store, error,
                                 "INSERT INTO scratch_sandboxes (thread, starts) VALUES (?, 1)"
                                 " ON CONFLICT DO UPDATE SET starts = starts + 1 RETURNING starts",
                                 sql_int(context->workspace->thread));
    if (json_get_int(row, "starts", 0) > 1)
        context_notice(context, "This is a new scratch sandbox: the files that were made in the last one are gone.");
    return row != NULL;
}

static bool start(Workspaces *workspaces, Context *context, const WorkspaceRef *scratch, GError **error)
{
    json_auto_t *args = start_arguments(workspaces);
    json_auto_t *started = workspace_call(workspaces, scratch, "workspace.start", args, NULL, NULL,
                                          wait_within(context->wait, HOST_SLOW_S), error);
    workspace_repeat_notices(context, started);
    return started && (!json_get_bool(started, "started", false) || tell_if_not_the_first(workspaces, context, error));
}

/* It has no disk, so one whose host is away just begins again on another. */
static bool find_site(Workspaces *workspaces, Context *context, const WorkspaceRef *scratch, Slot *slot, GError **error)
{
    Host *host = slots_site(workspaces->scratch_slots, scratch->id).host;
    if (host && (host_state(host) == HOST_READY || host_state(host) == HOST_DRAINING))
        return true;
    json_auto_t *probe = host_state(hosts_local(workspaces->hosts)) == HOST_OFF
                             ? workspaces_probe(workspaces, false, context->wait, NULL)
                             : NULL;
    if (probe && !json_get_bool(probe, "supported", false))
        return fail_from_json(error, json_object_get(probe, "problem"));
    g_autofree char *name = g_strconcat(scratch->name, SCRATCH_SUFFIX, NULL);
    host = placement_await(workspaces, context, slot, &(Need){.workspace = scratch, .name = name, .is_scratch = true},
                           error);
    if (host)
        slot_set_site(slot, site_at(host, name));
    return host != NULL;
}

WorkspaceRef *scratch_wake(Workspaces *workspaces, Context *context, GError **error)
{
    int64_t asked_us = g_get_monotonic_time();
    g_autoptr(WorkspaceRef) scratch = workspace_sandbox(workspaces, context->workspace->id, SANDBOX_SCRATCH, error);
    g_autoptr(Slot) slot = scratch ? slot_claim(workspaces->scratch_slots, scratch->id, context->wait, error) : NULL;
    bool was_placed = slot && slot_has_place(slot);
    bool placed = slot && await_place(workspaces, context, slot, error);
    bool has_site = placed && find_site(workspaces, context, scratch, slot, error);
    context->queued_ms += (g_get_monotonic_time() - asked_us) / 1000;
    if (!placed)
        return NULL;
    slot_hold(slot);
    if (has_site && start(workspaces, context, scratch, error))
        return g_steal_pointer(&scratch);
    if (!was_placed || !has_site)
        end(workspaces, slot);
    return NULL;
}
