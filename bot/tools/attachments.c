#include "bot/tools/attachments.h"

#include "base/error.h"
#include "base/json.h"
#include "bot/skills/delivery.h"
#include "bot/store/files.h"
#include "bot/store/messages.h"
#include "bot/workspaces/guest.h"

static char *path_of(const json_t *file)
{
    g_autofree char *name = g_path_get_basename(json_get_text(file, "name", "attachment"));
    return g_build_filename(ATTACHMENTS_FOLDER, name, NULL);
}

static bool deliver(ToolCall *call, const WorkspaceRef *sandbox, const char *id, const char *path, GError **error)
{
    g_autoptr(GError) cause = NULL;
    g_autoptr(GBytes) content = files_read(call->tools->store, id, &cause);
    if (content && guest_write_file(call->tools->workspaces, sandbox, path, content, call->context->wait, &cause))
        return true;
    if (error_is(cause, ERROR_WORKSPACE_LOST) || !wait_check(call->context->wait, NULL))
        return fail_take(error, &cause);
    /* The call goes on: it may be the very command that makes room. */
    context_notice(call->context, "The attachment %s could not be delivered: %s", path, cause->message);
    return true;
}

json_t *attachments_list(const ToolCall *call, GError **error)
{
    json_auto_t *files = messages_files(call->tools->store, call->context->thread->id, error);
    json_t *ids = files ? json_object() : NULL;
    for (size_t i = 0; i < json_array_size(files); i++) {
        g_autofree char *path = path_of(json_array_get(files, i));
        json_object_set(ids, path, json_object_get(json_array_get(files, i), "id"));
    }
    return ids;
}

static bool deliver_missing(ToolCall *call, const WorkspaceRef *sandbox, GError **error)
{
    json_auto_t *ids = attachments_list(call, error);
    if (json_object_size(ids) == 0)
        return ids != NULL;
    json_auto_t *paths = json_array();
    const char *path;
    json_t *id;
    json_object_foreach (ids, path, id)
        json_array_append_new(paths, json_text(path));
    json_auto_t *missing = guest_missing(call->tools->workspaces, sandbox, paths, call->context->wait, error);
    json_object_foreach (ids, path, id)
        if (json_array_has_text(missing, path) && !deliver(call, sandbox, json_get_text(ids, path, ""), path, error))
            return false;
    return missing != NULL;
}

bool attachments_deliver(ToolCall *call, const WorkspaceRef *sandbox, GError **error)
{
    return deliver_missing(call, sandbox, error) && skills_deliver(call->tools->skills, call->context, sandbox, error);
}

Checkout *checkout_enter_with_attachments(ToolCall *call, GError **error)
{
    g_autoptr(Checkout) checkout = checkout_enter(call->tools->repos, call->context, call_repo(call), error);
    return checkout && attachments_deliver(call, call->context->workspace, error) ? g_steal_pointer(&checkout) : NULL;
}
