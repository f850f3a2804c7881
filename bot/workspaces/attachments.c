#include "bot/workspaces/attachments.h"

#include "base/error.h"
#include "base/fd.h"
#include "base/json.h"
#include "bot/store/files.h"
#include "bot/store/messages.h"
#include "bot/store/revisions.h"
#include "bot/workspaces/guest.h"
#include "bot/workspaces/guest_script.h"

extern const EmbeddedFile workspaces_scripts[];

static char *path_of(const json_t *file)
{
    g_autofree char *name = g_path_get_basename(json_get_text(file, "name", "attachment"));
    return g_build_filename(ATTACHMENTS_FOLDER, name, NULL);
}

json_t *attachments_list(Store *store, int64_t thread, GError **error)
{
    json_auto_t *files = messages_files(store, thread, error);
    json_t *ids = files ? json_object() : NULL;
    for (size_t i = 0; i < json_array_size(files); i++) {
        g_autofree char *path = path_of(json_array_get(files, i));
        json_object_set(ids, path, json_object_get(json_array_get(files, i), "id"));
    }
    return ids;
}

static bool remove_copies(Store *store, Workspaces *workspaces, int64_t thread, const WorkspaceRef *sandbox, Wait wait,
                          GError **error)
{
    g_auto(GStrv) names = removed_attachments(store, thread, error);
    if (!names || !*names)
        return names != NULL;
    const Command command = {
        .script = "remove_attachments.sh", .args = (const char *const *)names, .memory_only = true};
    g_auto(CommandResult) result = {0};
    if (!guest_run_script(workspaces, sandbox, workspaces_scripts, &command, &result, wait, error))
        return false;
    for (char **name = names; result.status == 0 && *name; name++)
        if (!removed_attachments_forget(store, thread, *name, error))
            return false;
    return true;
}

void attachments_withdraw(Store *store, Workspaces *workspaces, const WorkspaceRef *workspace, Wait wait)
{
    g_auto(GStrv) names = removed_attachments(store, workspace->thread, NULL);
    g_autoptr(WorkspaceStatus) status = names && *names ? workspace_status(workspaces, workspace, NULL) : NULL;
    if (!status || g_str_equal(status->state, "none"))
        return;
    bool wakes = g_str_equal(status->state, "asleep");
    if (wakes)
        workspace_wake_early(workspaces, workspace, (WorkspaceSeed){0}, wait);
    remove_copies(store, workspaces, workspace->thread, workspace, wait, NULL);
    if (wakes)
        workspace_undo_early(workspaces, workspace);
}

bool attachments_deliver(Store *store, Workspaces *workspaces, Context *context, const WorkspaceRef *sandbox,
                         GError **error)
{
    if (!remove_copies(store, workspaces, context->thread->id, sandbox, context->wait, error))
        return false;
    json_auto_t *ids = attachments_list(store, context->thread->id, error);
    if (json_object_size(ids) == 0)
        return ids != NULL;
    json_auto_t *paths = json_array();
    const char *path;
    json_t *id;
    json_object_foreach (ids, path, id)
        json_array_append_new(paths, json_text(path));
    json_auto_t *missing = guest_missing(workspaces, sandbox, paths, context->wait, error);
    json_object_foreach (ids, path, id) {
        if (!json_array_has_text(missing, path))
            continue;
        g_autoptr(GError) cause = NULL;
        auto_fd int fd = files_open(store, json_get_text(ids, path, ""), &cause);
        if (fd >= 0 && guest_copy_in(workspaces, sandbox, path, fd, context->wait, &cause))
            continue;
        if (error_is(cause, ERROR_WORKSPACE_LOST) || !wait_check(context->wait, NULL))
            return fail_take(error, &cause);
        /* The call goes on: it may be the very command that makes room. */
        context_notice(context, "The attachment %s could not be delivered: %s", path, cause->message);
    }
    return missing != NULL;
}
