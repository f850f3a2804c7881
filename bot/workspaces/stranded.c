/* Disks that stay behind on a lost host while their threads go on, and getting their work back when it returns. */
#include "base/error.h"
#include "base/log.h"
#include "base/text.h"
#include "bot/conversation/posts.h"
#include "bot/store/history.h"
#include "bot/workspaces/internal.h"

static bool post_to_thread(Workspaces *workspaces, int64_t thread_id, const char *text, GError **error)
{
    g_autofree char *id = text_random_hex(6);
    g_autofree char *key = g_strconcat("host-", id, NULL);
    g_autoptr(Thread) thread = thread_get(workspaces->store, thread_id, error);
    return thread && post_add(workspaces->conversations, thread, &(Post){.key = key, .text = text}, error);
}

static char *describe_loss(const char *host, bool may_hold_work)
{
    return g_strdup_printf(
        "This thread's host, `%s`, has stopped or been cut off, so the thread goes on elsewhere from "
        "its last push or saved work. %s",
        host,
        may_hold_work ? "Any changes made since then are left behind on that host, and will be "
                        "offered here if it returns."
                      : "No unpushed work is left behind.");
}

bool stranded_add(Workspaces *workspaces, Slot *slot, const Disk *disk, bool post, GError **error)
{
    const WorkspaceRef *workspace = slot_workspace(slot);
    Store *store = workspaces->store;
    Life life = disk_life(workspaces, slot, disk);
    bool may_hold_work = life_strands_work(&life);
    g_autofree char *notice = describe_loss(disk->host, may_hold_work);
    json_auto_t *detail = json_pack("{s:b}", "may_hold_work", may_hold_work);
    g_autoptr(Transaction) transaction = store_begin(store, error);
    if (!transaction)
        return false;
    history_record(store,
                   &(HistoryEntry){workspace->thread, THIMBLE, "workspace.strand", disk->host, .detail = detail});
    return stranded_disk_add(store, disk->name, disk->host, workspace->id, may_hold_work, error) &&
           disk_set_deleted(store, workspace->id, notice, error) &&
           (!post || !workspace->thread || post_to_thread(workspaces, workspace->thread, notice, error)) &&
           store_commit(transaction, error);
}

/* Returns what to tell the thread. The sandbox has no network, and the service refuses all its requests. */
static char *take_work(Workspaces *workspaces, const StrandedDisk *disk, Location location, Wait wait, GError **error)
{
    g_autoptr(WorkspaceRef) workspace = workspace_ref_get(workspaces->store, disk->workspace, error);
    if (!workspace)
        return NULL;
    workspace->sandbox = SANDBOX_STRANDED;
    g_autoptr(Slot) slot = slot_lock(workspaces->stranded_slots, workspace, wait, error);
    if (!slot)
        return NULL;
    slot_set_location(slot, location);
    const WorkspaceHooks *hooks = &workspaces->hooks;
    bool was_missing = false, found = false;
    bool taken = start_for_saving(workspaces, slot, NULL, &was_missing, wait, error) &&
                 (was_missing || hooks->recover_work(hooks->data, workspace, disk->host, &found, wait, error));
    workspace_halt(workspaces, slot);
    if (!taken)
        return NULL;
    return g_strdup_printf("The host `%s` is back%s", disk->host,
                           was_missing ? ", but no longer has this thread's old disk, so nothing can be recovered."
                           : found ? ", and the unpushed work that this thread left there is safe. The thread's next "
                                     "command finds it on a local `recovered/` branch, to merge or to ignore."
                                   : ". This thread had left no unpushed work there.");
}

static bool recover(Workspaces *workspaces, const StrandedDisk *disk, Location location, Wait wait, GError **error)
{
    if (disk->may_hold_work && disk->thread) {
        g_autofree char *text = take_work(workspaces, disk, location, wait, error);
        /* From here on the disk only has to go, however many tries that takes. */
        if (!text || !stranded_disk_set_recovered(workspaces->store, disk->name, error) ||
            !post_to_thread(workspaces, disk->thread, text, error))
            return false;
    }
    return disk_destroy(location, wait, error) && stranded_disk_delete(workspaces->store, disk->name, error);
}

void stranded_recover(Workspaces *workspaces, const char *name, Wait wait)
{
    g_autoptr(StrandedDisk) disk = NULL;
    if (!stranded_disk_get(workspaces->store, name, &disk, NULL) || !disk || disk->retry_ms > now_ms())
        return;
    Location location = location_at(hosts_named(workspaces->hosts, disk->host), name);
    g_autoptr(GError) problem = NULL;
    bool done = recover(workspaces, disk, location, wait, &problem);
    /* The next start or join tries again. */
    if (!done && (cancel_is_triggered(wait.cancel) || host_state(location.host) == HOST_AWAY))
        return;
    history_record(workspaces->store,
                   &(HistoryEntry){disk->thread, THIMBLE, "workspace.recover", disk->host, .refusal = problem});
    if (done)
        return;
    log_warn("the disk %s is kept on %s: %s", name, disk->host, problem->message);
    stranded_disk_set_retry(workspaces->store, name, background_plan_retry(workspaces->background), NULL);
}
