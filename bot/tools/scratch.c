#include "bot/tools/scratch.h"

#include <errno.h>
#include <string.h>

#include "base/error.h"
#include "base/json.h"
#include "base/text.h"
#include "bot/config/settings.h"
#include "bot/policy/authorize.h"
#include "bot/repos/recipes/report.h"
#include "bot/store/files.h"
#include "bot/tools/attachments.h"
#include "bot/tools/files_report.h"
#include "bot/workspaces/scratch.h"

enum { CHECK_TIMEOUT_S = 20, MAX_FOLDER_BYTES = 40 };

/* Prints the first of its arguments that has no room left. */
static const char FIND_FULL[] = "stat -f -c '%a %n' \"$@\" | sed -n 's/^0 //p' | head -n 1";

WorkspaceRef *scratch_enter(ToolCall *call, GError **error)
{
    g_autoptr(WorkspaceRef) scratch = scratch_wake(call->tools->workspaces, call->context, error);
    return scratch && attachments_deliver(call, scratch, error) ? g_steal_pointer(&scratch) : NULL;
}

bool scratch_run(ToolCall *call, const WorkspaceRef *scratch, Command command, CommandResult *result, GError **error)
{
    int64_t most_s = setting_number(call->tools->config, SETTING_scratch_run_s);
    command.timeout_s = command.timeout_s > 0 ? MIN(command.timeout_s, most_s) : most_s;
    /* NumPy would start a thread for each of the machine's cores, and they count as processes. */
    json_auto_t *env = json_pack("{s:s}", "OMP_NUM_THREADS", "1");
    command.env = env;
    g_autoptr(GError) cause = NULL;
    if (guest_run(call->tools->workspaces, scratch, &command, result, call->context->wait, &cause))
        return true;
    if (error_is(cause, ERROR_WORKSPACE_LOST) &&
        !authorize(call->tools->config, error, ACTION_WORK, .agent = scratch->agent))
        return false;
    if (!error_is(cause, ERROR_TIMED_OUT) || result->elapsed_ms < most_s * 1000 ||
        !wait_check(call->context->wait, NULL))
        return fail_take(error, &cause);
    g_autofree char *duration = text_duration(most_s);
    return fail(error, ERROR_TIMED_OUT,
                "the run was ended after %s, the scratch sandbox's time limit (scratch_run_s)" NEXT_STEP
                "Do less in one run, or ask an admin for `thimble config set scratch_run_s N`.",
                duration);
}

bool scratch_check_space(ToolCall *call, const WorkspaceRef *scratch, GError **error)
{
    const Command command = {.script = FIND_FULL,
                             .args = (const char *const[]){WORKSPACE_ROOT, "/tmp", WORKSPACE_HOME, "/dev/shm", NULL},
                             .timeout_s = CHECK_TIMEOUT_S};
    g_auto(CommandResult) result = {0};
    bool full = guest_run(call->tools->workspaces, scratch, &command, &result, call->context->wait, NULL) &&
                result.output[0] == '/';
    if (!full && !(call->failed && strstr(call->output->str, g_strerror(ENOSPC))))
        return true;
    g_autofree char *folder = text_one_line(full ? result.output : "a folder", MAX_FOLDER_BYTES);
    g_autofree char *size = text_size((uint64_t)setting_number(call->tools->config, SETTING_scratch_disk_mb) << 20);
    g_autofree char *reason =
        g_strdup_printf("%s in the scratch sandbox reached its size limit of %s (scratch_disk_mb)", folder, size);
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
                             .output_limit = report_output_limit(call->context)};
    if (command.timeout_s < 0)
        return fail(error, ERROR_INVALID, "timeout_s must be a positive number of seconds");
    g_autoptr(WorkspaceRef) scratch = scratch_enter(call, error);
    if (!scratch)
        return false;
    g_auto(CommandResult) result = {0};
    bool ran = scratch_run(call, scratch, command, &result, error);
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

GBytes *scratch_read_file(ToolCall *call, const char *path, size_t limit, GError **error)
{
    g_autofree char *whole = g_str_has_prefix(path, "~/") ? g_build_filename(WORKSPACE_HOME, path + 2, NULL)
                                                          : g_canonicalize_filename(path, WORKSPACE_ROOT);
    if (scratch_is_running(call->tools->workspaces, call->context->workspace)) {
        g_autoptr(WorkspaceRef) scratch = scratch_enter(call, error);
        return scratch ? guest_read_file(call->tools->workspaces, scratch, whole, limit, call->context->wait, error)
                       : NULL;
    }
    json_auto_t *attachments = attachments_list(call, error);
    const char *id = json_get_text(attachments, whole, NULL);
    if (attachments && !id) {
        fail(error, ERROR_NOT_FOUND,
             "%s is not an attachment, and this thread has no scratch sandbox now" NEXT_STEP
             "Check the path. A file that was made in an earlier scratch sandbox must be made again.",
             whole);
    }
    g_autoptr(GBytes) content = id ? files_read(call->tools->store, id, error) : NULL;
    if (!content || g_bytes_get_size(content) <= limit)
        return g_steal_pointer(&content);
    g_autofree char *most = text_size(limit);
    return or_null(fail(error, ERROR_TOO_LARGE, "%s is larger than %s", whole, most));
}

bool scratch_post_file(ToolCall *call, GError **error)
{
    g_autoptr(GBytes) content = scratch_read_file(call, json_get_text(call->args, "path", ""), FILES_MAX_BYTES, error);
    return content && file_post(call, content, error);
}
