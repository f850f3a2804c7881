/* The store's record of which host has each thread's disk, and under what name. */
#include "base/error.h"
#include "base/json.h"
#include "base/text.h"
#include "bot/store/store.h"
#include "bot/workspaces/internal.h"

json_t *disk_read(Bot *bot, int64_t thread, GError **error)
{
    return store_row(bot->store, error,
                     "SELECT state, borrow, news, inspected, used_ms, retry_ms, host, coalesce(disk, workspace) AS disk"
                     " FROM workspaces JOIN threads ON id = thread WHERE thread = ?",
                     sql_int(thread));
}

bool disk_exists(const json_t *row)
{
    return !g_str_equal(json_get_text(row, "state", "deleted"), "deleted");
}

Site disk_site(Bot *bot, const json_t *row)
{
    Host *host = hosts_named(bot->workspaces->hosts, json_get_text(row, "host", LOCAL_HOST));
    return site_at(host, json_get_text(row, "disk", ""));
}

/* The thread may come back to a host that still has an old disk of its own. */
Site disk_new_site(Bot *bot, const Thread *thread)
{
    json_auto_t *taken = store_row(bot->store, NULL,
                                   "SELECT 1 FROM stranded_disks WHERE disk = ?"
                                   " UNION ALL SELECT 1 FROM workspaces WHERE thread = ? AND state != 'deleted'",
                                   sql_text(thread->workspace), sql_int(thread->id));
    if (json_is_null(taken))
        return site_at(NULL, thread->workspace);
    g_autofree char *suffix = text_random_hex(4);
    g_autofree char *name = g_strconcat(thread->workspace, "-", suffix, NULL);
    return site_at(NULL, name);
}

bool disk_destroy(Site site, Wait wait, GError **error)
{
    json_auto_t *args = json_pack("{s:s}", "workspace", site.name);
    json_auto_t *done =
        host_call(site.host, "workspace.destroy", args, NULL, NULL, wait_within(wait, HOST_SLOW_S), error);
    return done != NULL;
}

bool disk_throw_away(Bot *bot, int64_t thread, Site site, Wait wait, GError **error)
{
    g_autoptr(GError) cause = NULL;
    if (disk_destroy(site, wait, &cause))
        return true;
    if (host_state(site.host) != HOST_AWAY)
        return fail_take(error, &cause);
    return store_exec(bot->store, error,
                      "INSERT OR IGNORE INTO stranded_disks (disk, host, thread, may_hold_work) VALUES (?, ?, ?, 0)",
                      sql_text(site.name), sql_text(host_name(site.host)), sql_int(thread));
}

bool disk_record_gone(Bot *bot, int64_t thread, const char *news, GError **error)
{
    return store_exec(
        bot->store, error,
        "UPDATE workspaces SET state = 'deleted', borrow = NULL, guessed_under = NULL, news = ? WHERE thread = ?",
        sql_text(news), sql_int(thread));
}

bool workspace_forget(Bot *bot, const Thread *thread, Wait wait, GError **error)
{
    json_auto_t *row = disk_read(bot, thread->id, error);
    return row && (!disk_exists(row) || disk_throw_away(bot, thread->id, disk_site(bot, row), wait, error)) &&
           store_exec(bot->store, error, "DELETE FROM workspaces WHERE thread = ?", sql_int(thread->id));
}

char *workspace_borrowed(Bot *bot, const Thread *thread)
{
    json_auto_t *row = store_row(bot->store, NULL, "SELECT borrow FROM workspaces WHERE thread = ? AND host = ?",
                                 sql_int(thread->id), sql_text(LOCAL_HOST));
    return g_strdup(json_get_text(row, "borrow", NULL));
}
