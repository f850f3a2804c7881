/* Deleting disks: when they expire, when their host is short of room or should be empty, and on request. Work is saved
 * first. */
#include "base/error.h"
#include "base/json.h"
#include "base/log.h"
#include "base/text.h"
#include "bot/config/settings.h"
#include "bot/store/history.h"
#include "bot/workspaces/allowance.h"
#include "bot/workspaces/internal.h"

enum { LOOK_EVERY_S = 1, MAKE_ROOM_EVERY_S = 30, EXPIRE_TIMEOUT_S = 1800, MAX_RETRY_S = 3600 };

typedef struct {
    const char *action; /* for the history */
    const char *news;
} Cause;

static const Cause expired = {"workspace.expire", "The workspace was unused for a long time, so its disk was deleted."};
static const Cause evicted = {"workspace.evict", "The workspace's disk was deleted to free space on the machine."};
static const Cause removed = {"workspace.remove", "The workspace's disk was removed."};
static const Cause moved = {"workspace.move",
                            "The workspace has moved to another host, since its own was taken out of service. Its "
                            "processes have ended, and only the work in /workspace came along."};

/* After a crash or a forced sleep nobody has looked, so the store's word is not enough. */
static bool is_clean(Workspaces *workspaces, const WorkspaceRef *workspace, const json_t *disk)
{
    return json_get_int(disk, "inspected", 0) &&
           !workspaces->hooks.has_unpushed_work(workspaces->hooks.data, workspace);
}

/* Saving needs no network, and must be able to write on a disk that is over its limit. */
json_t *workspace_start_for_saving(Workspaces *workspaces, const WorkspaceRef *workspace, const char *borrow, Wait wait,
                                   GError **error)
{
    json_auto_t *no_hosts = json_array();
    StartRequest start = {{rules_version(workspaces->config), no_hosts, allowance_limits(workspaces->config)},
                          .borrow = borrow};
    start.config.limits.disk_mb = LIMIT_NONE;
    start.config.limits.min_free_disk_mb /= 2;
    json_auto_t *args = start_request_format(&start);
    return workspace_call(workspaces, workspace, "workspace.start", args, NULL, NULL, wait, error);
}

static bool save_work(Workspaces *workspaces, const WorkspaceRef *workspace, Slot *slot, const json_t *disk, Wait wait,
                      GError **error)
{
    if (!workspace_await_place(workspaces, slot, NULL, wait, error))
        return false;
    slot_set_site(slot, disk_site(workspaces, disk));
    g_autofree char *borrow = workspace_borrowed(workspaces, workspace);
    json_auto_t *started = workspace_start_for_saving(workspaces, workspace, borrow, wait, error);
    /* A disk that had to be made anew has nothing to save, and must not replace what was saved before. */
    bool saved = started && (json_get_bool(started, "created", false) ||
                             workspaces->hooks.save_work(workspaces->hooks.data, workspace, wait, error));
    workspace_halt(workspaces, workspace, slot);
    return saved || fail_prefix(error, "saving the work of thread %" G_GINT64_FORMAT, workspace->thread);
}

bool workspace_save(Workspaces *workspaces, const WorkspaceRef *workspace, Wait wait, GError **error)
{
    g_autoptr(Slot) slot = slot_claim(workspaces->slots, workspace->id, wait, error);
    json_auto_t *disk = slot ? disk_read(workspaces, workspace->id, error) : NULL;
    if (!disk_exists(disk) || is_clean(workspaces, workspace, disk))
        return disk != NULL;
    /* Its work was saved as it fell asleep, so its host need not be there. */
    if (json_get_int(disk, "inspected", 0) && !host_is_local(disk_site(workspaces, disk).host))
        return true;
    return slot_has_place(slot) ? workspaces->hooks.save_work(workspaces->hooks.data, workspace, wait, error)
                                : save_work(workspaces, workspace, slot, disk, wait, error);
}

static bool discard(Workspaces *workspaces, const WorkspaceRef *workspace, Slot *slot, const json_t *disk,
                    const Cause *cause, Wait wait, GError **error)
{
    Site site = disk_site(workspaces, disk);
    if (workspace->owner != OWNER_THREAD)
        return disk_throw_away(workspaces, workspace->id, site, wait, error) &&
               disk_record_gone(workspaces, workspace->id, cause->news, error);
    g_autoptr(GError) refusal = NULL;
    bool done =
        (is_clean(workspaces, workspace, disk) || save_work(workspaces, workspace, slot, disk, wait, &refusal)) &&
        disk_destroy(site, wait, &refusal) && disk_record_gone(workspaces, workspace->id, cause->news, &refusal);
    HistoryEntry entry = {.thread = workspace->thread,
                          .actor = "thimble",
                          .action = cause->action,
                          .subject = "disk",
                          .refusal = refusal};
    history_record(workspaces->store, &entry);
    return done || fail_take(error, &refusal);
}

static bool halt_and_discard(Workspaces *workspaces, const WorkspaceRef *workspace, Slot *slot, const Cause *cause,
                             Wait wait, GError **error)
{
    json_auto_t *disk = disk_read(workspaces, workspace->id, error);
    if (!disk_exists(disk))
        return disk != NULL;
    /* Nothing may write to it while its work is being saved. */
    if (slot_has_place(slot))
        workspace_halt(workspaces, workspace, slot);
    return discard(workspaces, workspace, slot, disk, cause, wait, error);
}

int64_t disk_retry_ms(Workspaces *workspaces)
{
    return now_ms() + MIN(setting_number(workspaces->config, SETTING_disk_keep_s), MAX_RETRY_S) * 1000;
}

static void retry_later(Workspaces *workspaces, int64_t workspace)
{
    store_exec(workspaces->store, NULL, "UPDATE disks SET retry_ms = ? WHERE workspace = ?",
               sql_int(disk_retry_ms(workspaces)), sql_int(workspace));
}

bool workspace_move_off(Workspaces *workspaces, const WorkspaceRef *workspace, Slot *slot, Wait wait, GError **error)
{
    json_auto_t *disk = disk_read(workspaces, workspace->id, error);
    Host *host = disk_exists(disk) ? disk_site(workspaces, disk).host : NULL;
    if (!host || !host_is_closed(host))
        return disk != NULL;
    if (halt_and_discard(workspaces, workspace, slot, &moved, wait, error))
        return true;
    if (host_is_closed(host) && wait_check(wait, NULL))
        retry_later(workspaces, workspace->id);
    return fail_prefix(error, "moving off the host %s", host_name(host));
}

bool workspace_remove_unused(Workspaces *workspaces, const WorkspaceRef *workspace, WorkspaceIsWanted is_wanted,
                             void *data, Wait wait, GError **error)
{
    g_autoptr(Slot) slot = slot_claim(workspaces->slots, workspace->id, wait, error);
    if (slot && (slot_is_held(slot) || (is_wanted && is_wanted(data, workspace))))
        return fail(error, ERROR_CONFLICT, "a turn is using the workspace");
    return slot && halt_and_discard(workspaces, workspace, slot, &removed, wait, error);
}

static bool remove_one(Workspaces *workspaces, int64_t id, Wait wait, GError **error)
{
    g_autoptr(WorkspaceRef) workspace = workspace_ref_get(workspaces->store, id, error);
    if (workspace)
        workspace_sleep(workspaces, workspace);
    return workspace && workspace_remove_unused(workspaces, workspace, NULL, NULL, wait, error);
}

bool workspaces_remove_local(Workspaces *workspaces, Wait wait, GError **error)
{
    json_auto_t *disks =
        store_rows(workspaces->store, error, "SELECT workspace FROM disks WHERE host = ? AND state != 'deleted'",
                   sql_text(LOCAL_HOST));
    bool all = disks != NULL;
    for (size_t i = 0; i < json_array_size(disks) && wait_check(wait, NULL); i++)
        all &= remove_one(workspaces, json_get_int(json_array_get(disks, i), "workspace", 0), wait, all ? error : NULL);
    return all && wait_check(wait, error);
}

/* The claim on a workspace that nobody is using, or NULL. */
static Slot *claim_sleeper(Workspaces *workspaces, int64_t workspace)
{
    g_autoptr(Slot) slot = slot_claim(workspaces->slots, workspace, wait_seconds(0, NULL), NULL);
    return slot && !slot_has_place(slot) ? g_steal_pointer(&slot) : NULL;
}

static bool evict(Workspaces *workspaces, int64_t id, Wait wait)
{
    g_autoptr(Slot) slot = claim_sleeper(workspaces, id);
    g_autoptr(WorkspaceRef) workspace = slot ? workspace_ref_get(workspaces->store, id, NULL) : NULL;
    json_auto_t *disk = workspace ? disk_read(workspaces, id, NULL) : NULL;
    return workspace && disk_exists(disk) && is_clean(workspaces, workspace, disk) &&
           discard(workspaces, workspace, slot, disk, &evicted, wait, NULL);
}

bool workspaces_make_room(Workspaces *workspaces, Host *host, const json_t *status, Wait wait, GError **error)
{
    int64_t least_mb = setting_number(workspaces->config, SETTING_min_free_disk_mb);
    int64_t free_mb = json_get_int(status, "free_disk_mb", 0);
    if (free_mb >= least_mb)
        return true;
    json_auto_t *sleepers =
        store_rows(workspaces->store, NULL,
                   "SELECT workspace FROM disks WHERE host = ? AND state != 'deleted' AND inspected ORDER BY used_ms",
                   sql_text(host_name(host)));
    for (size_t i = 0; i < json_array_size(sleepers); i++) {
        if (!evict(workspaces, json_get_int(json_array_get(sleepers, i), "workspace", 0), wait))
            continue;
        json_auto_t *now = host_ask_status(host, wait, error);
        if (!now || (free_mb = json_get_int(now, "free_disk_mb", 0)) >= least_mb)
            return now != NULL;
    }
    g_autofree char *left = text_size((uint64_t)free_mb << 20);
    g_autofree char *least = text_size((uint64_t)least_mb << 20);
    return fail(error, ERROR_DISK_FULL,
                "the machine has %s of disk space free, and a new workspace needs %s (min_free_disk_mb); "
                "the other workspaces are in use or hold unpushed work",
                left, least);
}

static void expire(Workspaces *workspaces, int64_t id, int64_t keep_s)
{
    g_autoptr(Slot) slot = claim_sleeper(workspaces, id);
    g_autoptr(WorkspaceRef) workspace = slot ? workspace_ref_get(workspaces->store, id, NULL) : NULL;
    json_auto_t *disk = workspace ? disk_read(workspaces, id, NULL) : NULL;
    if (!workspace || !disk_exists(disk) || json_get_int(disk, "used_ms", 0) > now_ms() - keep_s * 1000)
        return;
    if (host_state(disk_site(workspaces, disk).host) == HOST_AWAY) {
        retry_later(workspaces, id);
        return;
    }
    g_autoptr(GError) error = NULL;
    if (discard(workspaces, workspace, slot, disk, &expired, wait_seconds(EXPIRE_TIMEOUT_S, workspaces->closing),
                &error))
        return;
    log_warn("an expired disk is kept: %s", error->message);
    retry_later(workspaces, id);
}

static void expire_old_disks(Workspaces *workspaces)
{
    int64_t keep_s = setting_number(workspaces->config, SETTING_disk_keep_s);
    json_auto_t *old = store_rows(workspaces->store, NULL,
                                  "SELECT workspace FROM disks WHERE state != 'deleted' AND used_ms <= ? AND "
                                  "retry_ms <= ? ORDER BY used_ms",
                                  sql_int(now_ms() - keep_s * 1000), sql_int(now_ms()));
    for (size_t i = 0; i < json_array_size(old) && !cancel_is_triggered(workspaces->closing); i++)
        expire(workspaces, json_get_int(json_array_get(old, i), "workspace", 0), keep_s);
}

/* This is also how a new installation on another machine comes to be known. */
static void look_after_hosts(Workspaces *workspaces, Wait wait)
{
    g_autoptr(GPtrArray) hosts = hosts_list(workspaces->hosts);
    for (guint i = 0; i < hosts->len; i++) {
        Host *host = hosts->pdata[i];
        json_auto_t *status = host_state(host) == HOST_AWAY ? NULL : host_ask_status(host, wait, NULL);
        if (status && !host_is_local(host))
            json_decref(host_ask_probe(host, json_object_get(status, "installation"), false, wait, NULL));
        if (status)
            workspaces_make_room(workspaces, host, status, wait, NULL);
    }
}

void workspaces_watch_disks(void *data)
{
    Workspaces *workspaces = data;
    Wait wait = wait_forever(workspaces->closing);
    for (unsigned round = 1; wait_sleep(LOOK_EVERY_S, wait, NULL); round++) {
        expire_old_disks(workspaces);
        if (round % (MAKE_ROOM_EVERY_S / LOOK_EVERY_S) == 0)
            look_after_hosts(workspaces, wait);
    }
}
