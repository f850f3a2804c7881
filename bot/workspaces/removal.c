/* Saving and deleting disks: when they expire, when their host is short of room or should be empty, and on request.
 * life.c decides each step. */
#include <inttypes.h>

#include "base/error.h"
#include "base/text.h"
#include "bot/config/settings.h"
#include "bot/store/history.h"
#include "bot/workspaces/internal.h"

#define LOST " Files that git ignores, the home folder and /tmp went with it."
#define MOVED \
    "The workspace has moved to another host, since its own was taken out of service. Its processes have ended, and " \
    "only the work in /workspace came along."

enum { NEXT_TO_EVICT = 10 };

static const struct {
    const char *action; /* for the history */
    const char *notice; /* for the next wake */
} deletions[] = {
    [ON_EXPIRY] = {"workspace.expire", "The workspace was unused for a long time, so its disk was deleted." LOST},
    [ON_LOW_DISK] = {"workspace.evict", "The workspace's disk was deleted to free space on the machine." LOST},
    [ON_REMOVAL] = {"workspace.remove", "The workspace's disk was removed." LOST},
    [ON_DRAIN] = {"workspace.move", MOVED},
    [ON_WAKE] = {"workspace.move", MOVED},
};

static bool save(Workspaces *workspaces, Slot *slot, const Disk *disk, Wait wait, GError **error)
{
    const WorkspaceHooks *hooks = &workspaces->hooks;
    const WorkspaceRef *workspace = slot_workspace(slot);
    if (slot_state(slot).placed)
        return hooks->save_work(hooks->data, workspace, wait, error);
    if (!placement_await_place(workspaces, slot, NULL, wait, error))
        return false;
    Location location = disk_location(workspaces, disk);
    slot_set_location(slot, location);
    /* A disk that had to be made anew has nothing to save, and must not replace what was saved before. */
    bool was_missing = false;
    bool saved = start_for_saving(workspaces, slot, host_is_local(location.host) ? disk->borrow : NULL, &was_missing,
                                  wait, error) &&
                 (was_missing || hooks->save_work(hooks->data, workspace, wait, error));
    workspace_halt(workspaces, slot);
    return saved || fail_prefix(error, "saving the work of thread %" PRId64, workspace->thread);
}

static bool delete_disk(Workspaces *workspaces, const WorkspaceRef *workspace, const Disk *disk, LifeEvent event,
                        Wait wait, GError **error)
{
    Location location = disk_location(workspaces, disk);
    bool gone = workspace->owner == OWNER_THREAD ? disk_destroy(location, wait, error)
                                                 : disk_discard(workspaces, workspace->id, location, wait, error);
    return gone && disk_set_deleted(workspaces->store, workspace->id, deletions[event].notice, error);
}

/* Returns the last step. If that failed, the error is set. */
static LifeStep take_steps(Workspaces *workspaces, Slot *slot, const Disk *disk, LifeEvent event, Wait wait,
                           GError **error)
{
    for (bool saved = false;;) {
        /* Saving can take minutes, so the facts are gathered again: a turn may have come meanwhile. */
        Life life = disk_life(workspaces, slot, disk);
        life.just_saved = saved;
        LifeStep step = life_next_step(&life, event);
        if (step == LIFE_HALT) {
            workspace_halt(workspaces, slot);
        } else if (step == LIFE_SAVE && save(workspaces, slot, disk, wait, error)) {
            saved = true;
        } else {
            if (step == LIFE_DELETE)
                delete_disk(workspaces, slot_workspace(slot), disk, event, wait, error);
            return step;
        }
    }
}

/* A move is tried again at once if its host was lost meanwhile, and returns. */
static bool should_retry_later(Workspaces *workspaces, const Disk *disk, LifeEvent event, Wait wait)
{
    bool is_move = event == ON_DRAIN || event == ON_WAKE;
    return !cancel_is_triggered(wait.cancel) &&
           (event == ON_EXPIRY || (is_move && host_is_closed(disk_location(workspaces, disk).host)));
}

bool disk_handle(Workspaces *workspaces, Slot *slot, LifeEvent event, LifeStep *last, Wait wait, GError **error)
{
    const WorkspaceRef *workspace = slot_workspace(slot);
    g_autoptr(Disk) disk = NULL;
    if (!disk_get(workspaces->store, workspace->id, &disk, error))
        return false;
    g_autoptr(GError) cause = NULL;
    LifeStep step = take_steps(workspaces, slot, disk, event, wait, &cause);
    if (last)
        *last = step;
    if ((cause || step == LIFE_DELETE) && event != ON_BACKUP && workspace->owner == OWNER_THREAD)
        history_record(workspaces->store,
                       &(HistoryEntry){workspace->thread, THIMBLE, deletions[event].action, "disk", .refusal = cause});
    if (step == LIFE_POSTPONE || (cause && should_retry_later(workspaces, disk, event, wait)))
        disk_set_retry(workspaces->store, workspace->id, background_plan_retry(workspaces->background), NULL);
    return !cause || fail_take(error, &cause);
}

bool workspace_save(Workspaces *workspaces, const WorkspaceRef *workspace, Wait wait, GError **error)
{
    g_autoptr(Slot) slot = slot_lock(workspaces->slots, workspace, wait, error);
    return slot && disk_handle(workspaces, slot, ON_BACKUP, NULL, wait, error);
}

bool workspace_remove_unused(Workspaces *workspaces, const WorkspaceRef *workspace, WorkspaceIsWanted is_wanted,
                             void *data, Wait wait, GError **error)
{
    g_autoptr(Slot) slot = slot_lock(workspaces->slots, workspace, wait, error);
    if (!slot)
        return false;
    LifeStep last = LIFE_IN_USE;
    if (!(is_wanted && is_wanted(data, workspace)) && !disk_handle(workspaces, slot, ON_REMOVAL, &last, wait, error))
        return false;
    return last != LIFE_IN_USE ||
           fail(error, ERROR_CONFLICT,
                "thread %" PRId64 " is using its workspace" NEXT_STEP "Try again when its turn has ended.",
                workspace->thread);
}

static bool delete_for_stranger(Workspaces *workspaces, Slot *slot, const Disk *disk, Wait wait, GError **error)
{
    if (slot_state(slot).placed)
        workspace_halt(workspaces, slot);
    Life life = disk_life(workspaces, slot, disk);
    const char *notice = "The workspace's disk was replaced, before a stranger's code ran in it." LOST;
    return (!life_needs_saving(&life) || save(workspaces, slot, disk, wait, error)) &&
           disk_destroy(disk_location(workspaces, disk), wait, error) &&
           disk_set_deleted(workspaces->store, disk->workspace, disk->is_guess ? NULL : notice, error);
}

bool workspace_renew_for_stranger(Workspaces *workspaces, const WorkspaceRef *workspace,
                                  bool (*then)(void *data, GError **error), void *data, Wait wait, GError **error)
{
    g_autoptr(Slot) slot = slot_lock_for_turn(workspaces->slots, workspace, wait, error);
    g_autoptr(Disk) disk = NULL;
    return slot && disk_get(workspaces->store, workspace->id, &disk, error) &&
           (!disk_exists(disk) || delete_for_stranger(workspaces, slot, disk, wait, error)) && then(data, error) &&
           workspace_ref_note_strangers_code(workspaces->store, workspace->id, error);
}

static bool sleep_and_remove(Workspaces *workspaces, const Disk *disk, Wait wait, GError **error)
{
    g_autoptr(WorkspaceRef) workspace = workspace_ref_get(workspaces->store, disk->workspace, error);
    if (workspace)
        workspace_sleep(workspaces, workspace);
    return workspace && workspace_remove_unused(workspaces, workspace, NULL, NULL, wait, error);
}

bool workspaces_remove_local(Workspaces *workspaces, Wait wait, GError **error)
{
    if (!hosts_are_many(workspaces->hosts))
        workspaces_sleep_all(workspaces);
    g_autoptr(GPtrArray) disks = disks_on_host(workspaces->store, LOCAL_HOST, error);
    bool all = disks != NULL;
    for (guint i = 0; disks && i < disks->len && wait_check(wait, NULL); i++)
        all &= sleep_and_remove(workspaces, disks->pdata[i], wait, all ? error : NULL);
    return all && wait_check(wait, error);
}

/* Returns the workspace if its disk may be deleted for room, and tells its thread so. */
static WorkspaceRef *announce_eviction(Workspaces *workspaces, Disk *disk)
{
    g_autoptr(WorkspaceRef) workspace = disk->inspected && disk->state == DISK_ASLEEP
                                            ? workspace_ref_get(workspaces->store, disk->workspace, NULL)
                                            : NULL;
    if (!workspace ||
        (workspace->owner == OWNER_THREAD && workspaces->hooks.has_unpushed_work(workspaces->hooks.data, workspace)))
        return NULL;
    /* A store on a full disk may take no post, and is helped only by the deletion. */
    disk_tell(workspaces, disk, true, NULL);
    return g_steal_pointer(&workspace);
}

static bool evict(Workspaces *workspaces, Disk *disk, Wait wait)
{
    g_autoptr(WorkspaceRef) workspace = announce_eviction(workspaces, disk);
    g_autoptr(Slot) slot = workspace ? slot_try_lock(workspaces->slots, workspace) : NULL;
    LifeStep last = LIFE_DONE;
    return slot && disk_handle(workspaces, slot, ON_LOW_DISK, &last, wait, NULL) && last == LIFE_DELETE;
}

void disks_warn_of_eviction(Workspaces *workspaces, Host *host)
{
    int64_t least_mb = setting_number(workspaces->config, SETTING_min_free_disk_mb);
    g_autoptr(GPtrArray) disks =
        host_free_disk_mb(host) < least_mb * 3 / 2 ? disks_on_host(workspaces->store, host_name(host), NULL) : NULL;
    for (guint i = 0, told = 0; disks && i < disks->len && told < NEXT_TO_EVICT; i++) {
        g_autoptr(WorkspaceRef) workspace = announce_eviction(workspaces, disks->pdata[i]);
        told += workspace != NULL;
    }
}

bool disks_make_room(Workspaces *workspaces, Host *host, Wait wait, GError **error)
{
    int64_t least_mb = setting_number(workspaces->config, SETTING_min_free_disk_mb);
    if (host_free_disk_mb(host) >= least_mb)
        return true;
    g_autoptr(GPtrArray) disks = disks_on_host(workspaces->store, host_name(host), error);
    if (!disks)
        return false;
    for (guint i = 0; i < disks->len; i++) {
        if (evict(workspaces, disks->pdata[i], wait) && !host_refresh_status(host, wait, error))
            return false;
        if (host_free_disk_mb(host) >= least_mb)
            return true;
    }
    g_autofree char *left = text_size((uint64_t)host_free_disk_mb(host) << 20);
    g_autofree char *least = text_size((uint64_t)least_mb << 20);
    return fail(error, ERROR_DISK_FULL,
                "the machine has %s of disk space free, and a new workspace needs %s (min_free_disk_mb); "
                "the other workspaces are in use or hold unpushed work",
                left, least);
}
