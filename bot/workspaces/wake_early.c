/* Starting a workspace ahead of the call that may need it, and undoing that if none did. */
#include "base/json.h"
#include "bot/config/config.h"
#include "bot/config/settings.h"
#include "bot/store/store.h"
#include "bot/workspaces/internal.h"

/* Nowhere, unless it can start there without moving, or waiting for a new host. */
static Site find_early_site(Workspaces *workspaces, const WorkspaceRef *workspace, const json_t *row,
                            WorkspaceSeed seed, Wait wait)
{
    if (disk_exists(row)) {
        Site site = disk_site(workspaces, row);
        return host_state(site.host) == HOST_READY ? site : (Site){0};
    }
    if (!json_is_null(row) || !seed.mirror || slots_count_queued(workspaces->slots) > 0)
        return (Site){0};
    Site site = disk_new_site(workspaces, workspace);
    if ((site.host = placement_try(workspaces, &(Need){workspace, site.name, .seed = seed}, wait, NULL)))
        host_note_change(site.host);
    return site;
}

static bool record_guess(Workspaces *workspaces, const WorkspaceRef *workspace, Site site, const char *mirror)
{
    return store_exec(workspaces->store, NULL,
                      "INSERT INTO disks (workspace, state, borrow, inspected, guessed_under, used_ms, host, disk)"
                      " VALUES (?, 'asleep', ?, 1, ?, ?, ?, ?)",
                      sql_int(workspace->id), sql_text(mirror), sql_int(rules_version(workspaces->config)),
                      sql_int(now_ms()), sql_text(host_name(site.host)), sql_text(site.name));
}

/* The store goes on saying that it is asleep, with its news untold, until a call uses it. */
static bool start_early(Workspaces *workspaces, const WorkspaceRef *workspace, Slot *slot, WorkspaceSeed seed,
                        Wait wait)
{
    json_auto_t *row = disk_read(workspaces, workspace->id, NULL);
    bool is_new = !disk_exists(row);
    seed = is_new ? workspace_usable_seed(workspaces, workspace, seed)
                  : (WorkspaceSeed){.mirror = json_get_text(row, "borrow", NULL)};
    Site site = find_early_site(workspaces, workspace, row, seed, wait);
    json_auto_t *status = site.host ? host_ask_status(site.host, wait, NULL) : NULL;
    if (!status ||
        (is_new &&
         json_get_int(status, "free_disk_mb", 0) < setting_number(workspaces->config, SETTING_min_free_disk_mb)) ||
        slot_take_place(slot, setting_number(workspaces->config, SETTING_max_workspaces)) != 0)
        return false;
    if (!placement_occupy(workspaces, slot, site)) {
        slot_give_up_place(slot);
        return false;
    }
    slot_swap_early(slot, is_new ? EARLY_CREATED : EARLY_WOKEN);
    if (is_new && !record_guess(workspaces, workspace, site, seed.mirror))
        return false;
    json_auto_t *started = workspace_start(workspaces, workspace, site.host, seed, status, wait, NULL);
    if (!is_new && json_get_bool(started, "created", false))
        store_exec(workspaces->store, NULL, "UPDATE disks SET news = ? WHERE workspace = ?", sql_text(MISSING_NEWS),
                   sql_int(workspace->id));
    return started != NULL;
}

static void undo_early(Workspaces *workspaces, const WorkspaceRef *workspace, Slot *slot)
{
    SlotEarly early = slot_swap_early(slot, EARLY_NO);
    if (early != EARLY_NO)
        workspace_halt(workspaces, workspace, slot);
    if (early == EARLY_CREATED)
        workspace_forget(workspaces, workspace, wait_seconds(HOST_SLOW_S, NULL), NULL);
}

void workspace_wake_early(Workspaces *workspaces, const WorkspaceRef *workspace, WorkspaceSeed seed, Wait wait)
{
    g_autoptr(Slot) slot = slot_claim(workspaces->slots, workspace->id, wait, NULL);
    if (!slot || slot_has_place(slot))
        return;
    /* It is not held, so whoever needs its place may put it to sleep. */
    if (start_early(workspaces, workspace, slot, seed, wait))
        slots_let_go(workspaces->slots, workspace->id);
    else
        undo_early(workspaces, workspace, slot);
}

void workspace_undo_early(Workspaces *workspaces, const WorkspaceRef *workspace)
{
    g_autoptr(Slot) slot = slot_claim(workspaces->slots, workspace->id, wait_seconds(0, NULL), NULL);
    if (slot)
        undo_early(workspaces, workspace, slot);
}
