/* Putting workspaces to sleep, and noting what that ends. */
#include "base/error.h"
#include "base/json.h"
#include "base/log.h"
#include "base/text.h"
#include "bot/config/settings.h"
#include "bot/store/store.h"
#include "bot/workspaces/internal.h"

enum { INSPECT_TIMEOUT_S = 60, LIST_TIMEOUT_S = 2, MAX_LISTED = 10, MAX_COMMAND_BYTES = 120 };
#define LOOK_EVERY_S 0.5

/* NULL if nothing is running. */
static char *describe_processes(Workspaces *workspaces, const WorkspaceRef *workspace)
{
    json_auto_t *reply = workspace_call(workspaces, workspace, "guest.processes", NULL, NULL, NULL,
                                        wait_seconds(LIST_TIMEOUT_S, NULL), NULL);
    if (!reply)
        return g_strdup("The workspace slept: its files are kept, but any processes that ran in it have ended.");
    const json_t *processes = json_object_get(reply, "processes");
    size_t count = json_array_size(processes);
    if (count == 0)
        return NULL;
    GString *news = g_string_new("The workspace slept, which ended these processes:");
    for (size_t i = 0; i < MIN(count, MAX_LISTED); i++) {
        const char *command = json_get_text(json_array_get(processes, i), "command", "");
        g_autofree char *line = text_one_line(command, MAX_COMMAND_BYTES);
        g_string_append_printf(news, "%s `%s`", i ? "," : "", g_strdelimit(line, "`", '\''));
    }
    if (count > MAX_LISTED)
        g_string_append_printf(news, " and %zu more", count - MAX_LISTED);
    g_string_append_c(news, '.');
    return g_string_free(news, FALSE);
}

void workspace_end_processes(Workspaces *workspaces, const WorkspaceRef *workspace)
{
    g_autoptr(GError) error = NULL;
    if (!workspace_tell(workspaces, workspace, "workspace.sleep", NULL, wait_seconds(HOST_QUICK_S, NULL), &error) &&
        !error_is(error, ERROR_WORKSPACE_LOST))
        log_warn("ending thread %" G_GINT64_FORMAT "'s sandbox: %s", workspace->thread, error->message);
}

void workspace_halt(Workspaces *workspaces, const WorkspaceRef *workspace, Slot *slot)
{
    workspace_end_processes(workspaces, workspace);
    slot_give_up_place(slot);
}

/* `inspected` says that the hook has just looked. A workspace that had ended before then was not really seen. */
static void fall_asleep(Workspaces *workspaces, const WorkspaceRef *workspace, Slot *slot, bool inspected)
{
    json_auto_t *alive = inspected ? workspace_call(workspaces, workspace, "guest.ping", NULL, NULL, NULL,
                                                    wait_seconds(LIST_TIMEOUT_S, NULL), NULL)
                                   : NULL;
    g_autofree char *news = describe_processes(workspaces, workspace);
    workspace_halt(workspaces, workspace, slot);
    g_autoptr(GError) error = NULL;
    if (!store_exec(workspaces->store, &error,
                    "UPDATE disks SET state = 'asleep', inspected = ?, news = ?, used_ms = ? "
                    "WHERE workspace = ? AND state = 'awake'",
                    sql_int(alive != NULL), sql_text(news), sql_int(now_ms()), sql_int(workspace->id)))
        log_error("recording a workspace's sleep: %s", error->message);
}

/* Another machine may be lost with its disks, so the service keeps a copy of their work. */
static bool secure_work(Workspaces *workspaces, const WorkspaceRef *workspace, Wait wait)
{
    const WorkspaceHooks *hooks = &workspaces->hooks;
    return !workspace_is_remote(workspaces, workspace) || workspace->owner != OWNER_THREAD ||
           !hooks->has_unpushed_work(workspaces->hooks.data, workspace) ||
           hooks->save_work(workspaces->hooks.data, workspace, wait, NULL);
}

bool workspace_sleep_idlest(Workspaces *workspaces, const Host *host, int64_t idle_s, Wait wait)
{
    g_autoptr(Slot) slot = slots_claim_idle(workspaces->slots, host, idle_s);
    g_autoptr(WorkspaceRef) workspace = slot ? workspace_ref_get(workspaces->store, slot_workspace(slot), NULL) : NULL;
    if (!workspace)
        return false;
    Wait inspection = wait_within(wait, INSPECT_TIMEOUT_S);
    workspaces->hooks.before_sleep(workspaces->hooks.data, workspace, inspection);
    fall_asleep(workspaces, workspace, slot,
                secure_work(workspaces, workspace, inspection) && wait_check(inspection, NULL));
    return true;
}

void workspaces_sleep_idle(Workspaces *workspaces, int64_t idle_s, Wait wait)
{
    while (wait_check(wait, NULL) && workspace_sleep_idlest(workspaces, NULL, idle_s, wait))
        continue;
}

static void sleep_now(void *data, const WorkspaceRef *workspace)
{
    Workspaces *workspaces = data;
    Slots *slots = workspaces->slots;
    if (!slots_is_placed(slots, workspace->id))
        return;
    g_autoptr(Slot) slot = slot_claim(slots, workspace->id, wait_seconds(0, NULL), NULL);
    if (!slot) {
        /* Whoever has the claim may be running commands in it. This makes them let go. */
        workspace_end_processes(workspaces, workspace);
        slot = slot_claim(slots, workspace->id, wait_seconds(HOST_QUICK_S, NULL), NULL);
    }
    if (slot && slot_has_place(slot))
        fall_asleep(workspaces, workspace, slot, false);
}

void workspace_sleep(Workspaces *workspaces, const WorkspaceRef *workspace)
{
    sleep_now(workspaces, workspace);
}

void workspaces_sleep_all(Workspaces *workspaces)
{
    /* Or those who wait would take the places that this frees. */
    slots_dismiss_queue(workspaces->slots);
    workspaces_visit_awake(workspaces, sleep_now, workspaces);
}

void workspaces_watch_idle(void *data)
{
    Workspaces *workspaces = data;
    Wait wait = wait_forever(workspaces->closing);
    while (wait_sleep(LOOK_EVERY_S, wait, NULL)) {
        workspaces_sleep_idle(workspaces, setting_number(workspaces->config, SETTING_idle_sleep_s), wait);
        while (scratch_end_idlest(workspaces, NULL, setting_number(workspaces->config, SETTING_scratch_idle_s)))
            continue;
    }
}
