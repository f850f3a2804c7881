/* The service's part in `thimble backup` and `thimble restore`. */
#include "admin/api.h"
#include "base/error.h"
#include "base/json.h"
#include "bot/agent/agent.h"
#include "bot/config/settings.h"
#include "bot/repos/saved.h"
#include "bot/workspaces/workspaces.h"

enum { SAVE_TIMEOUT_S = 600 };

static bool save_disk(Bot *bot, const json_t *disk, Wait wait, GError **error)
{
    g_autoptr(Thread) thread = thread_get(bot->store, json_get_int(disk, "thread", 0), error);
    if (!thread)
        return false;
    bool is_saved = json_get_int(disk, "asleep", 0) &&
                    saved_at_ms(bot->repos, &thread->workspace) > json_get_int(disk, "used_ms", 0);
    return is_saved || workspace_save(bot->workspaces, &thread->workspace, wait_within(wait, SAVE_TIMEOUT_S), error);
}

/* Brings the saved work up to date with the disks. Returns [{"thread", "problem"}] for those where it could not. */
static json_t *prepare_backup(ApiCall *call, GError **error)
{
    json_auto_t *disks =
        store_rows(call->bot->store, error,
                   "SELECT threads.id AS thread, state = 'asleep' AS asleep, used_ms FROM disks"
                   " JOIN workspaces ON workspaces.id = disks.workspace JOIN threads ON threads.workspace = name"
                   " WHERE state != 'deleted'");
    json_auto_t *unsaved = json_array();
    for (size_t i = 0; i < json_array_size(disks) && wait_check(call->wait, NULL); i++) {
        const json_t *disk = json_array_get(disks, i);
        g_autoptr(GError) problem = NULL;
        if (!save_disk(call->bot, disk, call->wait, &problem))
            json_array_append_new(unsaved, json_pack("{s:O, s:o}", "thread", json_object_get(disk, "thread"), "problem",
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
    {"backup.prepare", FOR_MACHINE, "", .run = prepare_backup},
    {"service.reopen", FOR_MACHINE, "", .run = reopen_service},
    {0},
};
