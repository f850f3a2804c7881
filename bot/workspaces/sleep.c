/* Putting workspaces to sleep, and noting what that ends. */
#include <inttypes.h>

#include "base/error.h"
#include "base/log.h"
#include "base/text.h"
#include "bot/config/settings.h"
#include "bot/workspaces/guest.h"
#include "bot/workspaces/internal.h"

enum { INSPECT_TIMEOUT_S = 60, LIST_TIMEOUT_S = 2, MAX_LISTED = 10, MAX_COMMAND_BYTES = 120 };

/* NULL if nothing was running. `commands` is NULL if that is not known. */
static char *describe_ended(GStrv commands)
{
    if (!commands)
        return g_strdup("The workspace slept: its files are kept, but any processes that ran in it have ended.");
    guint count = g_strv_length(commands);
    if (count == 0)
        return NULL;
    GString *notice = g_string_new("The workspace slept, which ended these processes:");
    for (guint i = 0; i < MIN(count, MAX_LISTED); i++) {
        g_autofree char *line = text_one_line(commands[i], MAX_COMMAND_BYTES);
        g_string_append_printf(notice, "%s `%s`", i ? "," : "", g_strdelimit(line, "`", '\''));
    }
    if (count > MAX_LISTED)
        g_string_append_printf(notice, " and %u more", count - MAX_LISTED);
    g_string_append_c(notice, '.');
    return g_string_free(notice, FALSE);
}

void workspace_end_processes(Workspaces *workspaces, const WorkspaceRef *workspace)
{
    g_autoptr(GError) error = NULL;
    if (!workspace_request(workspaces, workspace, "workspace.sleep", NULL, wait_seconds(HOST_QUICK_S, NULL), &error) &&
        !error_is(error, ERROR_WORKSPACE_LOST))
        log_warn("ending thread %" PRId64 "'s sandbox: %s", workspace->thread, error->message);
}

void workspace_halt(Workspaces *workspaces, Slot *slot)
{
    Host *host = slot_state(slot).location.host;
    workspace_end_processes(workspaces, slot_workspace(slot));
    slot_give_up_place(slot);
    /* Its disk can now be moved, or expire. */
    int64_t due_s = host && host_is_closed(host) ? 0 : setting_number(workspaces->config, SETTING_disk_keep_s);
    background_scan(workspaces->background, (double)due_s);
}

/* `inspected` says that the hooks have just looked. If the guest no longer answers, they may have seen nothing. */
static void fall_asleep(Workspaces *workspaces, Slot *slot, bool inspected)
{
    const WorkspaceRef *workspace = slot_workspace(slot);
    g_auto(GStrv) commands = guest_processes(workspaces, workspace, wait_seconds(LIST_TIMEOUT_S, NULL), NULL);
    g_autofree char *notice = describe_ended(commands);
    workspace_halt(workspaces, slot);
    g_autoptr(GError) error = NULL;
    if (!disk_set_asleep(workspaces->store, workspace->id, inspected && commands, notice, &error))
        log_error("recording a workspace's sleep: %s", error->message);
}

/* Another machine may be lost with its disks, so the service keeps a copy of their work. */
static bool copy_remote_work(Workspaces *workspaces, const WorkspaceRef *workspace, Wait wait)
{
    const WorkspaceHooks *hooks = &workspaces->hooks;
    return !workspace_is_remote(workspaces, workspace) || workspace->owner != OWNER_THREAD ||
           !hooks->has_unpushed_work(hooks->data, workspace) || hooks->save_work(hooks->data, workspace, wait, NULL);
}

void workspace_sleep_idle(Workspaces *workspaces, Slot *slot, Wait wait)
{
    const WorkspaceRef *workspace = slot_workspace(slot);
    if (workspace->sandbox == SANDBOX_SCRATCH) {
        workspace_halt(workspaces, slot);
        return;
    }
    Wait inspection = wait_within(wait, INSPECT_TIMEOUT_S);
    workspaces->hooks.before_sleep(workspaces->hooks.data, workspace, inspection);
    fall_asleep(workspaces, slot, copy_remote_work(workspaces, workspace, inspection) && wait_check(inspection, NULL));
}

bool workspace_sleep_idlest(Workspaces *workspaces, Slots *slots, const Host *host, Wait wait)
{
    g_autoptr(Slot) slot = wait_check(wait, NULL) ? slots_lock_idlest(slots, host) : NULL;
    if (slot)
        workspace_sleep_idle(workspaces, slot, wait);
    return slot != NULL;
}

void workspace_sleep(Workspaces *workspaces, const WorkspaceRef *workspace)
{
    if (!slots_find(workspaces->slots, workspace->id).placed)
        return;
    g_autoptr(Slot) slot = slot_try_lock(workspaces->slots, workspace);
    if (!slot) {
        /* Whoever has the lock may be running commands in it. This makes them fail. */
        workspace_end_processes(workspaces, workspace);
        slot = slot_lock(workspaces->slots, workspace, wait_seconds(HOST_QUICK_S, NULL), NULL);
    }
    if (slot && slot_state(slot).placed)
        fall_asleep(workspaces, slot, false);
}

bool workspace_sleep_unused(Workspaces *workspaces, const WorkspaceRef *workspace, WorkspaceIsWanted is_wanted,
                            void *data)
{
    g_autoptr(Slot) slot = slot_lock(workspaces->slots, workspace, wait_seconds(HOST_QUICK_S, NULL), NULL);
    if (!slot || is_wanted(data, workspace))
        return false;
    if (slot_state(slot).placed)
        fall_asleep(workspaces, slot, false);
    return true;
}

static void sleep_visited(void *workspaces, const WorkspaceRef *workspace)
{
    workspace_sleep(workspaces, workspace);
}

void workspaces_sleep_all(Workspaces *workspaces)
{
    /* Or those who wait would take the places that this frees. */
    slots_dismiss_queue(workspaces->slots);
    workspaces_visit_awake(workspaces, sleep_visited, workspaces);
}
