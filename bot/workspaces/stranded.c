/* Disks that stay behind on a lost host while their threads go on, and getting their work back when it returns. */
#include "base/error.h"
#include "base/json.h"
#include "base/log.h"
#include "base/text.h"
#include "bot/conversation/posts.h"
#include "bot/store/history.h"
#include "bot/workspaces/internal.h"

enum { RECOVER_TIMEOUT_S = 1800 };

static bool say(Workspaces *workspaces, const WorkspaceRef *workspace, const char *text, GError **error)
{
    g_autofree char *id = text_random_hex(6);
    g_autofree char *key = g_strconcat("host-", id, NULL);
    g_autoptr(Thread) thread = thread_get(workspaces->store, workspace->thread, error);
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

/* On another machine, a disk counts as inspected only if its work was saved too. */
bool workspace_strand(Workspaces *workspaces, const WorkspaceRef *workspace, const json_t *row, bool post,
                      GError **error)
{
    const char *host = json_get_text(row, "host", "");
    bool has_thread = workspace->owner == OWNER_THREAD,
         may_hold_work = has_thread && !json_get_int(row, "inspected", 0);
    g_autofree char *news = describe_loss(host, may_hold_work);
    json_auto_t *detail = json_pack("{s:b}", "may_hold_work", may_hold_work);
    g_autoptr(Transaction) transaction = store_begin(workspaces->store, error);
    if (!transaction)
        return false;
    history_record(workspaces->store,
                   &(HistoryEntry){workspace->thread, "thimble", "workspace.strand", host, .detail = detail});
    return store_exec(
               workspaces->store, error,
               "INSERT OR REPLACE INTO stranded_disks (disk, host, workspace, may_hold_work) VALUES (?, ?, ?, ?)",
               sql_text(json_get_text(row, "disk", "")), sql_text(host), sql_int(workspace->id),
               sql_int(may_hold_work)) &&
           disk_record_gone(workspaces, workspace->id, news, error) &&
           (!post || !has_thread || say(workspaces, workspace, news, error)) && store_commit(transaction, error);
}

/* Returns what to tell the thread. The sandbox has no network, and the service refuses all its requests. */
static char *take_work(Workspaces *workspaces, const WorkspaceRef *workspace, Site site, Wait wait, GError **error)
{
    const char *host = host_name(site.host);
    g_autoptr(Slot) slot = slot_claim(workspaces->stranded_slots, workspace->id, wait, error);
    if (!slot)
        return NULL;
    slot_set_site(slot, site);
    json_auto_t *started = workspace_start_for_saving(workspaces, workspace, NULL, wait, error);
    bool was_gone = json_get_bool(started, "created", false), found = false;
    bool taken = started && (was_gone || workspaces->hooks.recover_work(workspaces->hooks.data, workspace, host, &found,
                                                                        wait, error));
    workspace_halt(workspaces, workspace, slot);
    if (!taken)
        return NULL;
    return g_strdup_printf("The host `%s` is back%s", host,
                           was_gone ? ", but no longer has this thread's old disk, so nothing can be recovered."
                           : found  ? ", and the unpushed work that this thread left there is safe. The thread's next "
                                      "command finds it on a local `recovered/` branch, to merge or to ignore."
                                    : ". This thread had left no unpushed work there.");
}

static bool recover(Workspaces *workspaces, const json_t *row, Site site, Wait wait, GError **error)
{
    bool may_hold_work = json_get_int(row, "may_hold_work", 0);
    g_autoptr(WorkspaceRef) workspace =
        may_hold_work ? workspace_sandbox(workspaces, json_get_int(row, "workspace", 0), SANDBOX_STRANDED, error)
                      : NULL;
    g_autofree char *news = NULL;
    if (may_hold_work && !(workspace && (news = take_work(workspaces, workspace, site, wait, error))))
        return false;
    /* From here on the disk only has to go, however many tries that takes. */
    if (news && !(store_exec(workspaces->store, error, "UPDATE stranded_disks SET may_hold_work = 0 WHERE disk = ?",
                             sql_text(site.name)) &&
                  say(workspaces, workspace, news, error)))
        return false;
    return disk_destroy(site, wait, error) &&
           store_exec(workspaces->store, error, "DELETE FROM stranded_disks WHERE disk = ?", sql_text(site.name));
}

void stranded_recover(Workspaces *workspaces, Wait wait)
{
    json_auto_t *rows =
        store_rows(workspaces->store, NULL,
                   "SELECT *, (SELECT threads.id FROM workspaces JOIN threads ON threads.workspace = name"
                   " WHERE workspaces.id = stranded_disks.workspace) AS thread"
                   " FROM stranded_disks WHERE retry_ms <= ? AND host IN (SELECT name FROM hosts)",
                   sql_int(now_ms()));
    for (size_t i = 0; i < json_array_size(rows) && wait_check(wait, NULL); i++) {
        const json_t *row = json_array_get(rows, i);
        Site site = disk_site(workspaces, row);
        if (host_state(site.host) == HOST_AWAY)
            continue;
        g_autoptr(GError) problem = NULL;
        recover(workspaces, row, site, wait_within(wait, RECOVER_TIMEOUT_S), &problem);
        if (!wait_check(wait, NULL) || (problem && host_state(site.host) == HOST_AWAY))
            continue;
        history_record(workspaces->store,
                       &(HistoryEntry){json_get_int(row, "thread", 0), "thimble", "workspace.recover",
                                       host_name(site.host), .refusal = problem});
        if (!problem)
            continue;
        log_warn("the disk %s is kept on %s: %s", site.name, host_name(site.host), problem->message);
        store_exec(workspaces->store, NULL, "UPDATE stranded_disks SET retry_ms = ? WHERE disk = ?",
                   sql_int(disk_retry_ms(workspaces)), sql_text(site.name));
    }
}
