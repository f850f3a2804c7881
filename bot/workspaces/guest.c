#include "bot/workspaces/guest.h"

#include "base/error.h"
#include "base/json.h"
#include "base/text.h"
#include "bot/config/settings.h"
#include "bot/workspaces/internal.h"
#include "bot/workspaces/workspaces.h"
#include "workspace/protocol/guest_limits.h"

/* How long past a command's time limit the guest may take to end it and answer. */
enum { ANSWER_MARGIN_S = 15, QUICK_CALL_S = 60 };

void command_result_clear(CommandResult *result)
{
    g_free(result->output);
    *result = (CommandResult){0};
}

/* A request to a silent host may yet be carried out, so it is not given up before the host is. */
static Wait answer_wait(Workspaces *workspaces, const WorkspaceRef *workspace, Wait wait, int64_t seconds)
{
    int64_t silence_s =
        workspace_is_remote(workspaces, workspace) ? setting_number(workspaces->config, SETTING_host_timeout_s) : 0;
    return wait_within(wait, (double)(seconds + silence_s));
}

static json_t *run_arguments(Workspaces *workspaces, const Command *command, int64_t timeout_s)
{
    json_t *args = json_array();
    for (const char *const *arg = command->args; arg && *arg; arg++)
        json_array_append_new(args, json_text(*arg));
    return json_pack("{s:o, s:o, s:o, s:o*, s:o, s:I, s:I, s:I, s:b, s:b}", "script", json_text(command->script),
                     "args", args, "directory", json_text(command->directory), "env", json_deep_copy(command->env),
                     "title", json_text(command->title), "timeout_s", (json_int_t)timeout_s, "output_limit",
                     (json_int_t)(command->output_limit ? command->output_limit : GUEST_DEFAULT_OUTPUT_LIMIT),
                     "max_output", (json_int_t)setting_number(workspaces->config, SETTING_command_output_mb) << 20,
                     "background", command->background, "works_in_job", command->works_in_job);
}

static bool fail_timed_out(int64_t timeout_s, int64_t most_s, GError **error)
{
    g_autofree char *duration = text_duration(timeout_s);
    if (timeout_s < most_s)
        return fail(error, ERROR_TIMED_OUT,
                    "the command was ended after %s, its time limit" NEXT_STEP
                    "Give it a longer timeout_s, or run it in the background.",
                    duration);
    return fail(error, ERROR_TIMED_OUT,
                "the command was ended after %s, the time limit (command_timeout_s)" NEXT_STEP
                "Run it in the background, or ask an admin for `thimble config set command_timeout_s N`.",
                duration);
}

bool guest_run(Workspaces *workspaces, const WorkspaceRef *workspace, const Command *command, CommandResult *result,
               Wait wait, GError **error)
{
    int64_t most_s = setting_number(workspaces->config, SETTING_command_timeout_s);
    int64_t timeout_s = command->timeout_s > 0 ? MIN(command->timeout_s, most_s) : most_s;
    json_auto_t *args = run_arguments(workspaces, command, timeout_s);
    json_auto_t *report = workspace_call(workspaces, workspace, "guest.run", args, command->input, NULL,
                                         answer_wait(workspaces, workspace, wait, timeout_s + ANSWER_MARGIN_S), error);
    *result = (CommandResult){.status = (int)json_get_int(report, "status", command->background ? 0 : -1),
                              .output = g_strdup(json_get_text(report, "output", "")),
                              .cut = json_get_bool(report, "cut", false),
                              .job = json_get_int(report, "job", 0),
                              .elapsed_ms = json_get_int(report, "elapsed_ms", 0)};
    if (!report)
        return false;
    const json_t *limit = json_object_get(report, "limit");
    const json_t *refusal = json_object_get(report, "refusal");
    if (limit)
        return fail_from_json(error, limit);
    if (!refusal)
        return true;
    /* The guest learns only that it was cancelled; the wait knows why. */
    if (!wait_check(wait, error))
        return false;
    if (g_str_equal(json_get_text(refusal, "code", ""), error_code_name(ERROR_TIMED_OUT)))
        return fail_timed_out(timeout_s, most_s, error);
    return fail_from_json(error, refusal);
}

static json_t *call_take(Workspaces *workspaces, const WorkspaceRef *workspace, const char *op, json_t *args,
                         GBytes *bytes, GBytes **reply_bytes, Wait wait, GError **error)
{
    json_auto_t *owned = args;
    return workspace_call(workspaces, workspace, op, owned, bytes, reply_bytes,
                          answer_wait(workspaces, workspace, wait, QUICK_CALL_S), error);
}

json_t *guest_jobs(Workspaces *workspaces, const WorkspaceRef *workspace, Wait wait, GError **error)
{
    json_auto_t *reply = call_take(workspaces, workspace, "guest.jobs", json_object(), NULL, NULL, wait, error);
    json_t *jobs = json_object_get(reply, "jobs");
    if (!reply)
        return NULL;
    return json_is_array(jobs) ? json_incref(jobs) : json_array();
}

json_t *guest_job_read(Workspaces *workspaces, const WorkspaceRef *workspace, int64_t job, int64_t wait_s, Wait wait,
                       GError **error)
{
    int64_t most_s = setting_number(workspaces->config, SETTING_command_timeout_s);
    wait_s = CLAMP(wait_s, 0, most_s);
    json_auto_t *args = json_pack("{s:I, s:I}", "job", (json_int_t)job, "wait_s", (json_int_t)wait_s);
    json_auto_t *report = workspace_call(workspaces, workspace, "guest.job", args, NULL, NULL,
                                         answer_wait(workspaces, workspace, wait, wait_s + QUICK_CALL_S), error);
    return report && wait_check(wait, error) ? json_steal(&report) : NULL;
}

json_t *guest_job_peek(Workspaces *workspaces, const WorkspaceRef *workspace, int64_t job, Wait wait, GError **error)
{
    json_t *args = json_pack("{s:I, s:b}", "job", (json_int_t)job, "peek", true);
    return call_take(workspaces, workspace, "guest.job", args, NULL, NULL, wait, error);
}

json_t *guest_job_stop(Workspaces *workspaces, const WorkspaceRef *workspace, int64_t job, Wait wait, GError **error)
{
    json_t *args = json_pack("{s:I, s:b}", "job", (json_int_t)job, "stop", true);
    return call_take(workspaces, workspace, "guest.job", args, NULL, NULL, wait, error);
}

GBytes *guest_read_file(Workspaces *workspaces, const WorkspaceRef *workspace, const char *path, size_t limit,
                        Wait wait, GError **error)
{
    g_autoptr(GString) content = g_string_new(NULL);
    for (size_t size = GUEST_PIECE_BYTES; size == GUEST_PIECE_BYTES;) {
        g_autoptr(GBytes) piece = NULL;
        json_t *args = json_pack("{s:o, s:I}", "path", json_text(path), "offset", (json_int_t)content->len);
        json_auto_t *reply = call_take(workspaces, workspace, "guest.read", args, NULL, &piece, wait, error);
        if (!reply)
            return NULL;
        const char *data = g_bytes_get_data(piece, &size);
        if (content->len + size > limit || (uint64_t)json_get_int(reply, "size", 0) > limit) {
            g_autofree char *most = text_size(limit);
            return or_null(fail(error, ERROR_TOO_LARGE, "%s is larger than %s", path, most));
        }
        g_string_append_len(content, data, (gssize)size);
    }
    return g_string_free_to_bytes(g_steal_pointer(&content));
}

bool guest_write_file(Workspaces *workspaces, const WorkspaceRef *workspace, const char *path, GBytes *content,
                      Wait wait, GError **error)
{
    g_autofree char *name = text_random_hex(8);
    size_t size = g_bytes_get_size(content);
    size_t offset = 0;
    for (; size - offset > GUEST_PIECE_BYTES; offset += GUEST_PIECE_BYTES) {
        g_autoptr(GBytes) piece = g_bytes_new_from_bytes(content, offset, GUEST_PIECE_BYTES);
        json_t *args = json_pack("{s:s, s:I}", "name", name, "offset", (json_int_t)offset);
        json_auto_t *reply = call_take(workspaces, workspace, "guest.stage", args, piece, NULL, wait, error);
        if (!reply)
            return false;
    }
    g_autoptr(GBytes) last = g_bytes_new_from_bytes(content, offset, size - offset);
    json_t *args = json_pack("{s:o, s:s*}", "path", json_text(path), "staged", offset ? name : NULL);
    json_auto_t *reply = call_take(workspaces, workspace, "guest.write", args, last, NULL, wait, error);
    return reply != NULL;
}

json_t *guest_missing(Workspaces *workspaces, const WorkspaceRef *workspace, json_t *paths, Wait wait, GError **error)
{
    json_t *args = json_pack("{s:O}", "paths", paths);
    json_auto_t *reply = call_take(workspaces, workspace, "guest.missing", args, NULL, NULL, wait, error);
    json_t *missing = json_object_get(reply, "missing");
    if (!reply)
        return NULL;
    return json_is_array(missing) ? json_incref(missing) : json_array();
}
