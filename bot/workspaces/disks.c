/* The store's record of which host has each thread's disk, and under what name. */
#include "base/error.h"
#include "base/json.h"
#include "base/text.h"
#include "bot/store/store.h"
#include "bot/workspaces/internal.h"

json_t *disk_read(Workspaces *workspaces, int64_t workspace, GError **error)
{
    return store_row(workspaces->store, error,
                     "SELECT state, borrow, news, inspected, used_ms, retry_ms, host, disk"
                     " FROM disks WHERE workspace = ?",
                     sql_int(workspace));
}

bool disk_exists(const json_t *row)
{
    return !g_str_equal(json_get_text(row, "state", "deleted"), "deleted");
}

Site disk_site(Workspaces *workspaces, const json_t *row)
{
    Host *host = hosts_named(workspaces->hosts, json_get_text(row, "host", LOCAL_HOST));
    return site_at(host, json_get_text(row, "disk", ""));
}

/* The thread may come back to a host that still has an old disk of its own. */
Site disk_new_site(Workspaces *workspaces, const WorkspaceRef *workspace)
{
    json_auto_t *taken = store_row(workspaces->store, NULL,
                                   "SELECT 1 FROM stranded_disks WHERE disk = ?"
                                   " UNION ALL SELECT 1 FROM disks WHERE workspace = ? AND state != 'deleted'",
                                   sql_text(workspace->name), sql_int(workspace->id));
    if (json_is_null(taken))
        return site_at(NULL, workspace->name);
    g_autofree char *suffix = text_random_hex(4);
    g_autofree char *name = g_strconcat(workspace->name, "-", suffix, NULL);
    return site_at(NULL, name);
}

bool disk_destroy(Site site, Wait wait, GError **error)
{
    json_auto_t *args = json_pack("{s:s}", "workspace", site.name);
    json_auto_t *done =
        host_call(site.host, "workspace.destroy", args, NULL, NULL, wait_within(wait, HOST_SLOW_S), error);
    return done != NULL;
}

bool disk_throw_away(Workspaces *workspaces, int64_t workspace, Site site, Wait wait, GError **error)
{
    g_autoptr(GError) cause = NULL;
    if (disk_destroy(site, wait, &cause))
        return true;
    if (host_state(site.host) != HOST_AWAY)
        return fail_take(error, &cause);
    return store_exec(workspaces->store, error,
                      "INSERT OR IGNORE INTO stranded_disks (disk, host, workspace, may_hold_work) VALUES (?, ?, ?, 0)",
                      sql_text(site.name), sql_text(host_name(site.host)), sql_int(workspace));
}

bool disk_record_gone(Workspaces *workspaces, int64_t workspace, const char *news, GError **error)
{
    return store_exec(
        workspaces->store, error,
        "UPDATE disks SET state = 'deleted', borrow = NULL, guessed_under = NULL, news = ? WHERE workspace = ?",
        sql_text(news), sql_int(workspace));
}

bool workspace_forget(Workspaces *workspaces, const WorkspaceRef *workspace, Wait wait, GError **error)
{
    json_auto_t *row = disk_read(workspaces, workspace->id, error);
    return row &&
           (!disk_exists(row) || disk_throw_away(workspaces, workspace->id, disk_site(workspaces, row), wait, error)) &&
           store_exec(workspaces->store, error, "DELETE FROM disks WHERE workspace = ?", sql_int(workspace->id));
}

char *workspace_borrowed(Workspaces *workspaces, const WorkspaceRef *workspace)
{
    json_auto_t *row = store_row(workspaces->store, NULL, "SELECT borrow FROM disks WHERE workspace = ? AND host = ?",
                                 sql_int(workspace->id), sql_text(LOCAL_HOST));
    return g_strdup(json_get_text(row, "borrow", NULL));
}

bool workspace_delete(Workspaces *workspaces, const WorkspaceRef *workspace, Wait wait, GError **error)
{
    g_autoptr(Slot) slot = slot_claim(workspaces->slots, workspace->id, wait, error);
    if (slot && slot_has_place(slot))
        workspace_halt(workspaces, workspace, slot);
    return slot && workspace_forget(workspaces, workspace, wait, error) &&
           workspace_ref_delete(workspaces->store, workspace->id, error);
}

bool workspaces_delete_owned_by(Workspaces *workspaces, WorkspaceOwner owner, Wait wait, GError **error)
{
    g_autoptr(GArray) ids = workspace_refs_owned_by(workspaces->store, owner, error);
    for (guint i = 0; ids && i < ids->len; i++) {
        g_autoptr(WorkspaceRef) workspace = workspace_ref_get(workspaces->store, g_array_index(ids, int64_t, i), error);
        if (!workspace || !workspace_delete(workspaces, workspace, wait, error))
            return false;
    }
    return ids != NULL;
}
