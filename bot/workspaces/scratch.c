#include "bot/workspaces/scratch.h"

#include "base/error.h"
#include "base/json.h"
#include "bot/config/access.h"
#include "bot/config/settings.h"
#include "bot/store/store.h"
#include "bot/workspaces/internal.h"

static void end_processes(Bot *bot, int64_t id)
{
    g_autoptr(Thread) scratch = thread_with_suffix(bot, id, SCRATCH_SUFFIX, NULL);
    if (scratch)
        workspace_end_processes(bot, scratch);
}

static void end(Bot *bot, Slot *slot)
{
    end_processes(bot, slot_thread(slot));
    slot_give_up_place(slot);
}

bool scratch_end_idlest(Bot *bot, const Host *host, int64_t idle_s)
{
    g_autoptr(Slot) slot = slots_claim_idle(bot->workspaces->scratch_slots, host, idle_s);
    if (slot)
        end(bot, slot);
    return slot != NULL;
}

static void end_if_forbidden(Bot *bot, const Thread *thread)
{
    Slots *slots = bot->workspaces->scratch_slots;
    Host *host = slots_site(slots, thread->id).host;
    if (access_check_unpaused(bot, thread->agent, NULL) && !(host && host_state(host) == HOST_OFF))
        return;
    g_autoptr(Slot) slot = slot_claim(slots, thread->id, wait_seconds(HOST_QUICK_S, NULL), NULL);
    if (slot)
        end(bot, slot);
    else
        end_processes(bot, thread->id);
}

void scratch_end_forbidden(Bot *bot)
{
    visit_placed(bot, bot->workspaces->scratch_slots, end_if_forbidden);
}

bool scratch_is_running(Bot *bot, const Thread *thread)
{
    return slots_is_placed(bot->workspaces->scratch_slots, thread->id);
}

static bool await_place(ToolCall *call, Slot *slot, GError **error)
{
    unsigned shown = 0;
    for (unsigned position;
         (position = slot_take_place(slot, setting_number(call->bot, SETTING_max_scratch_sandboxes)));) {
        if (position == 1 && scratch_end_idlest(call->bot, NULL, 0))
            continue;
        if (position != shown) {
            g_autofree char *step = g_strdup_printf("Waiting for a scratch sandbox: number %u in line", position);
            turn_progress(call->turn, step, NULL);
        }
        shown = position;
        if (!slot_wait(slot, call->wait, error))
            return fail_prefix(error, "waiting for a scratch sandbox, since all are in use (max_scratch_sandboxes)");
    }
    if (shown)
        turn_progress(call->turn, "Running code", NULL);
    return true;
}

static json_t *start_arguments(const Bot *bot)
{
    return json_pack("{s:b, s:I, s:{s:I, s:I, s:I}}", "bare", true, "memory_disk_mb",
                     (json_int_t)setting_number(bot, SETTING_scratch_disk_mb), "limits", "memory_mb",
                     (json_int_t)setting_number(bot, SETTING_scratch_memory_mb), "max_processes",
                     (json_int_t)setting_number(bot, SETTING_scratch_max_processes), "cpu_percent",
                     (json_int_t)setting_number(bot, SETTING_scratch_cpu_percent));
}

static bool tell_if_not_the_first(ToolCall *call, GError **error)
{
    json_auto_t *row = store_row(call->bot->store, error,
                                 "INSERT INTO scratch_sandboxes (thread, starts) VALUES (?, 1)"
                                 " ON CONFLICT DO UPDATE SET starts = starts + 1 RETURNING starts",
                                 sql_int(call->thread->id));
    if (json_get_int(row, "starts", 0) > 1)
        call_notice(call, "This is a new scratch sandbox: the files that were made in the last one are gone.");
    return row != NULL;
}

static bool start(ToolCall *call, const Thread *scratch, GError **error)
{
    json_auto_t *args = start_arguments(call->bot);
    json_auto_t *started = workspace_call(call->bot, scratch, "workspace.start", args, NULL, NULL,
                                          wait_within(call->wait, HOST_SLOW_S), error);
    workspace_repeat_notices(call, started);
    return started && (!json_get_bool(started, "started", false) || tell_if_not_the_first(call, error));
}

/* It has no disk, so one whose host is away just begins again on another. */
static bool find_site(ToolCall *call, const Thread *scratch, Slot *slot, GError **error)
{
    Host *host = slots_site(call->bot->workspaces->scratch_slots, scratch->id).host;
    if (host && (host_state(host) == HOST_READY || host_state(host) == HOST_DRAINING))
        return true;
    json_auto_t *probe = host_state(hosts_local(call->bot->workspaces->hosts)) == HOST_OFF
                             ? workspaces_probe(call->bot, false, call->wait, NULL)
                             : NULL;
    if (probe && !json_get_bool(probe, "supported", false))
        return fail_from_json(error, json_object_get(probe, "problem"));
    host =
        placement_await(call, slot, &(Need){.thread = scratch, .name = scratch->workspace, .is_scratch = true}, error);
    if (host)
        slot_set_site(slot, site_at(host, scratch->workspace));
    return host != NULL;
}

Thread *scratch_wake(ToolCall *call, GError **error)
{
    Bot *bot = call->bot;
    int64_t asked_us = g_get_monotonic_time();
    g_autoptr(Thread) scratch = thread_with_suffix(bot, call->thread->id, SCRATCH_SUFFIX, error);
    g_autoptr(Slot) slot = scratch ? slot_claim(bot->workspaces->scratch_slots, scratch->id, call->wait, error) : NULL;
    bool was_placed = slot && slot_has_place(slot);
    bool placed = slot && await_place(call, slot, error);
    bool has_site = placed && find_site(call, scratch, slot, error);
    call->queued_ms += (g_get_monotonic_time() - asked_us) / 1000;
    if (!placed)
        return NULL;
    slot_hold(slot);
    if (has_site && start(call, scratch, error))
        return g_steal_pointer(&scratch);
    if (!was_placed || !has_site)
        end(bot, slot);
    return NULL;
}
