#include "bot/tools/scratch.h"

#include <errno.h>
#include <string.h>

#include "base/error.h"
#include "base/json.h"
#include "base/path.h"
#include "base/text.h"
#include "bot/config/settings.h"
#include "bot/repos/recipes/report.h"
#include "bot/store/files.h"
#include "bot/tools/enter.h"
#include "bot/tools/files_report.h"
#include "bot/workspaces/attachments.h"
#include "bot/workspaces/scratch.h"
#include "bot/workspaces/scratch_run.h"

bool scratch_check_space(ToolCall *call, const WorkspaceRef *scratch, GError **error)
{
    g_autofree char *full = scratch_find_full_folder(call->tools->workspaces, scratch, call->context->wait);
    if (!full && !(call->failed && strstr(call->output->str, g_strerror(ENOSPC))))
        return true;
    g_autofree char *size = text_size((uint64_t)setting_number(call->tools->config, SETTING_scratch_disk_mb) << 20);
    g_autofree char *reason = g_strdup_printf(
        "%s in the scratch sandbox reached its size limit of %s (scratch_disk_mb)", full ?: "a folder", size);
    if (!call->failed) {
        context_notice(call->context, "Nothing more can be written until files are deleted: %s.", reason);
        return true;
    }
    return fail(error, ERROR_LIMIT_REACHED,
                "%s" NEXT_STEP "Delete files or write less, or ask an admin for `thimble config set "
                "scratch_disk_mb N`, which holds for new sandboxes.",
                reason);
}

bool scratch_bash(ToolCall *call, GError **error)
{
    if (json_get_bool(call->args, "background", false))
        return fail(error, ERROR_INVALID,
                    "nothing runs in the background of a scratch sandbox" NEXT_STEP
                    "Run it in the foreground. Servers and watchers need the coding tier.");
    const Command command = {.script = json_get_text(call->args, "command", ""),
                             .timeout_s = json_get_int(call->args, "timeout_s", 0),
                             .output_limit = report_output_limit(call->context),
                             .is_shown = true};
    if (command.timeout_s < 0)
        return fail(error, ERROR_INVALID, "timeout_s must be a positive number of seconds");
    g_autoptr(WorkspaceRef) scratch = enter_scratch(call, error);
    if (!scratch)
        return false;
    g_auto(CommandResult) result = {0};
    bool ran = scratch_run(call->tools->workspaces, call->tools->config, scratch, command, &result, call->context->wait,
                           error);
    int64_t left_running = result.job;
    result.job = 0;
    report_command(call->output, NULL, &result, ran);
    call->failed = result.status != 0;
    if (left_running) {
        g_autoptr(GuestJob) job =
            guest_job_stop(call->tools->workspaces, scratch, left_running, call->context->wait, ran ? error : NULL);
        if (!job)
            return false;
        g_string_append(call->output, "[what it left running was ended: a scratch sandbox has no background jobs]\n");
    }
    return ran && scratch_check_space(call, scratch, error);
}

static GStrv attachment_names(void *attachments, const char *folder G_GNUC_UNUSED)
{
    g_autoptr(GStrvBuilder) names = g_strv_builder_new();
    for (void *each = json_object_iter(attachments); each; each = json_object_iter_next(attachments, each))
        g_strv_builder_add(names, strrchr(json_object_iter_key(each), '/') + 1);
    return g_strv_builder_end(names);
}

FileReader *scratch_open_file(ToolCall *call, const char *path, size_t limit, GError **error)
{
    g_autofree char *whole = g_str_has_prefix(path, "~/") ? g_build_filename(WORKSPACE_HOME, path + 2, NULL)
                                                          : g_canonicalize_filename(path, WORKSPACE_ROOT);
    if (scratch_is_running(call->tools->workspaces, call->context->workspace)) {
        g_autoptr(WorkspaceRef) scratch = enter_scratch(call, error);
        Workspaces *workspaces = call->tools->workspaces;
        g_autofree char *real = scratch ? guest_respell(workspaces, scratch, whole, call->context->wait, error) : NULL;
        return real ? file_reader_open(workspaces, scratch, real, limit, call->context->wait, error) : NULL;
    }
    json_auto_t *attachments = attachments_list(call->tools->store, call->context->thread->id, error);
    g_autofree char *real = path_respell(whole, attachment_names, attachments);
    const char *id = json_get_text(attachments, real, NULL);
    if (attachments && !id) {
        fail(error, ERROR_NOT_FOUND,
             "%s is not an attachment, and this thread has no scratch sandbox now" NEXT_STEP
             "Check the path. A file that was made in an earlier scratch sandbox must be made again.",
             whole);
    }
    int fd = id ? files_open(call->tools->store, id, error) : -1;
    return file_reader_take_fd(fd, whole, limit, call->context->wait, error);
}

bool scratch_post_file(ToolCall *call, GError **error)
{
    g_autoptr(FileReader) file = scratch_open_file(call, json_get_text(call->args, "path", ""), FILES_MAX_BYTES, error);
    return file && file_post(call, file, NULL, error);
}
