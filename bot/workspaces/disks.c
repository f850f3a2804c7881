/* Where each workspace's disk is, the facts about it, and deleting one that holds no work. */
#include "base/error.h"
#include "base/text.h"
#include "bot/workspaces/internal.h"

Location disk_location(Workspaces *workspaces, const Disk *disk)
{
    return disk_exists(disk) ? location_at(hosts_named(workspaces->hosts, disk->host), disk->name) : (Location){0};
}

/* The thread may come back to a host that still has an old disk of its own. */
bool disk_new_location(Workspaces *workspaces, const WorkspaceRef *workspace, Location *location, GError **error)
{
    bool taken = false;
    if (!disk_name_is_taken(workspaces->store, workspace->id, workspace->name, &taken, error))
        return false;
    g_autofree char *suffix = taken ? text_random_hex(4) : NULL;
    g_autofree char *name = g_strjoin("-", workspace->name, suffix, NULL);
    *location = location_at(NULL, name);
    return true;
}

Life disk_life(Workspaces *workspaces, Slot *slot, const Disk *disk)
{
    SlotState state = slot_state(slot);
    Life life = {.keeps_work = state.workspace.owner == OWNER_THREAD,
                 .awake = state.placed,
                 .held = state.held,
                 .wanted = state.wanted,
                 .early = state.early,
                 .has_disk = disk_exists(disk)};
    if (!life.has_disk)
        return life;
    Host *host = disk_location(workspaces, disk).host;
    life.inspected = disk->inspected;
    life.unpushed = disk->inspected && workspaces->hooks.has_unpushed_work(workspaces->hooks.data, &state.workspace);
    life.unused_too_long = disk_expires_ms(workspaces, disk) <= now_ms();
    life.retry_pending = disk->retry_ms > now_ms();
    life.host = host_state(host);
    life.remote = !host_is_local(host);
    return life;
}

bool disk_destroy(Location location, Wait wait, GError **error)
{
    json_auto_t *args = json_pack("{s:s}", "workspace", location.name);
    json_auto_t *done =
        host_call(location.host, "workspace.destroy", args, NULL, NULL, wait_within(wait, HOST_SLOW_S), error);
    return done != NULL;
}

bool disk_discard(Workspaces *workspaces, int64_t workspace, Location location, Wait wait, GError **error)
{
    g_autoptr(GError) cause = NULL;
    if (disk_destroy(location, wait, &cause))
        return true;
    if (host_state(location.host) != HOST_AWAY)
        return fail_take(error, &cause);
    return stranded_disk_add(workspaces->store, location.name, host_name(location.host), workspace, false, error);
}

bool disk_forget(Workspaces *workspaces, int64_t workspace, Wait wait, GError **error)
{
    g_autoptr(Disk) disk = NULL;
    return disk_get(workspaces->store, workspace, &disk, error) &&
           (!disk_exists(disk) || disk_discard(workspaces, workspace, disk_location(workspaces, disk), wait, error)) &&
           disk_delete_row(workspaces->store, workspace, error);
}

bool workspace_borrowed(Workspaces *workspaces, const WorkspaceRef *workspace, char **mirror, GError **error)
{
    g_autoptr(Disk) disk = NULL;
    if (!disk_get(workspaces->store, workspace->id, &disk, error))
        return false;
    *mirror = disk && g_str_equal(disk->host, LOCAL_HOST) ? g_strdup(disk->borrow) : NULL;
    return true;
}

bool workspace_discard_disk(Workspaces *workspaces, const WorkspaceRef *workspace, WorkspaceIsWanted is_wanted,
                            void *data, Wait wait, GError **error)
{
    g_autoptr(Slot) slot = slot_lock(workspaces->slots, workspace, wait, error);
    if (!slot)
        return false;
    if (is_wanted(data, workspace))
        return fail(error, ERROR_CONFLICT,
                    "the thread is using its workspace" NEXT_STEP "Try again when its turn has ended.");
    if (slot_state(slot).placed)
        workspace_halt(workspaces, slot);
    return disk_forget(workspaces, workspace->id, wait, error);
}

bool workspace_delete(Workspaces *workspaces, const WorkspaceRef *workspace, Wait wait, GError **error)
{
    g_autoptr(Slot) slot = slot_lock(workspaces->slots, workspace, wait, error);
    if (slot && slot_state(slot).placed)
        workspace_halt(workspaces, slot);
    return slot && disk_forget(workspaces, workspace->id, wait, error) &&
           workspace_ref_delete(workspaces->store, workspace->id, error);
}
