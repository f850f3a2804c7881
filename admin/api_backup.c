/* The service's part in `thimble backup` and `thimble restore`. */
#include "admin/api.h"
#include "base/error.h"
#include "base/json.h"
#include "bot/agent/agent.h"
#include "bot/config/settings.h"
#include "bot/repos/saved_work.h"
#include "bot/store/disks.h"
#include "bot/workspaces/workspaces.h"

enum { SAVE_TIMEOUT_S = 600 };

static bool save_disk(Bot *bot, const Disk *disk, const WorkspaceRef *workspace, Wait wait, GError **error)
{
    bool is_saved = disk->state == DISK_ASLEEP && saved_at_ms(bot->repos, workspace) > disk->used_ms;
    return is_saved || workspace_save(bot->workspaces, workspace, wait_within(wait, SAVE_TIMEOUT_S), error);
}

/* Brings the saved work up to date with the disks. Returns [{"thread", "problem"}] for those where it could not. */
static json_t *prepare_backup(ApiCall *call, GError **error)
{
    g_autoptr(GPtrArray) disks = disks_of_threads(call->bot->store, error);
    json_auto_t *unsaved = json_array();
    for (guint i = 0; disks && i < disks->len && wait_check(call->wait, NULL); i++) {
        const Disk *disk = disks->pdata[i];
        g_autoptr(GError) problem = NULL;
        g_autoptr(WorkspaceRef) workspace = workspace_ref_get(call->bot->store, disk->workspace, &problem);
        /* One that is not found has just been deleted with its thread. */
        if (!workspace && !error_is(problem, ERROR_NOT_FOUND))
            return or_null(fail_take(error, &problem));
        if (workspace && !save_disk(call->bot, disk, workspace, call->wait, &problem))
            json_array_append_new(unsaved, json_pack("{s:I, s:o}", "thread", (json_int_t)workspace->thread, "problem",
                                                     error_to_json(problem)));
    }
    return disks && wait_check(call->wait, error) ? json_steal(&unsaved) : NULL;
}

static json_t *reopen_service(ApiCall *call, GError **error G_GNUC_UNUSED)
{
    bool ending = agent_is_draining(call->bot->agent) && !cancel_is_triggered(call->service->reopen);
    /* No message sent after this moment is taken up here, so the restored service fetches exactly those. */
    int64_t began_ms = agent_drain(call->bot->agent);
    if (!ending)
        cancel_trigger(call->service->reopen, NULL);
    return json_pack("{s:b, s:I, s:I}", "ending", ending, "began_ms", (json_int_t)began_ms, "drain_s",
                     (json_int_t)setting_number(call->bot->config, SETTING_drain_s));
}

const ApiRoute backup_routes[] = {
    {"backup.prepare", FOR_MACHINE, "", .run = prepare_backup,
     .about = "Save the workspaces' unpushed work, for `thimble backup`",
     .gives = "a list with each `thread` whose work could not be saved, and its `problem`"},
    {"service.reopen", FOR_MACHINE, "", .run = reopen_service,
     .about = "Let running turns end and open the state folder again, for `thimble restore`",
     .gives = "when that `began_ms`, the `drain_s` that it may take, and whether the service is `ending` instead"},
    {0},
};
