#include "bot/workspaces/guest.h"

#include <errno.h>
#include <unistd.h>

#include "base/error.h"
#include "base/json.h"
#include "base/path.h"
#include "base/text.h"
#include "bot/config/settings.h"
#include "bot/workspaces/internal.h"
#include "workspace/protocol/guest_limits.h"
#include "workspace/protocol/message.h"

/* How long past a command's time limit the guest may take to end it and answer. */
enum { ANSWER_MARGIN_S = 15, QUICK_CALL_S = 60 };

/* A piece is held a few times over on its way, so this bounds what a copy costs in memory. */
enum { COPY_PIECE_BYTES = 1 << 20 };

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
    return json_pack("{s:o, s:o, s:o, s:o*, s:o, s:I, s:I, s:I, s:b, s:b, s:b, s:b}", "script",
                     json_text(command->script), "args", args, "directory", json_text(command->directory), "env",
                     json_deep_copy(command->env), "title", json_text(command->title), "timeout_s",
                     (json_int_t)timeout_s, "output_limit",
                     (json_int_t)(command->output_limit ? command->output_limit : GUEST_DEFAULT_OUTPUT_LIMIT),
                     "max_output", (json_int_t)setting_number(workspaces->config, SETTING_command_output_mb) << 20,
                     "background", command->background, "works_in_job", command->works_in_job, "memory_only",
                     command->memory_only, "shown", command->is_shown);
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

static bool check_ran(const GuestJob *job, int64_t timeout_s, int64_t most_s, Wait wait, GError **error)
{
    const GError *cause = job->limit ?: job->refusal;
    if (!cause)
        return true;
    /* The guest learns only that it was cancelled; the wait knows why. */
    if (!job->limit && !wait_check(wait, error))
        return false;
    if (error_is(cause, ERROR_TIMED_OUT))
        return fail_timed_out(timeout_s, most_s, error);
    g_propagate_error(error, g_error_copy(cause));
    return false;
}

bool guest_run(Workspaces *workspaces, const WorkspaceRef *workspace, const Command *command, CommandResult *result,
               Wait wait, GError **error)
{
    int64_t most_s = setting_number(workspaces->config, SETTING_command_timeout_s);
    int64_t timeout_s = command->timeout_s > 0 ? MIN(command->timeout_s, most_s) : most_s;
    json_auto_t *args = run_arguments(workspaces, command, timeout_s);
    json_auto_t *report = workspace_call(workspaces, workspace, "guest.run", args, command->input, NULL,
                                         answer_wait(workspaces, workspace, wait, timeout_s + ANSWER_MARGIN_S), error);
    g_autoptr(GuestJob) job =
        report ? guest_job_parse(report, command->background ? REPORT_STARTED : REPORT_COMMAND, error) : NULL;
    if (!job) {
        *result = (CommandResult){.status = JOB_NO_STATUS, .output = g_strdup("")};
        return false;
    }
    *result = (CommandResult){.status = command->background ? MAX(job->status, 0) : job->status,
                              .output = g_steal_pointer(&job->output),
                              .cut = job->cut,
                              .job = job->number,
                              .elapsed_ms = job->elapsed_ms};
    return check_ran(job, timeout_s, most_s, wait, error);
}

static json_t *call_take(Workspaces *workspaces, const WorkspaceRef *workspace, const char *op, json_t *args,
                         GBytes *bytes, GBytes **reply_bytes, Wait wait, GError **error)
{
    json_auto_t *owned = args;
    return workspace_call(workspaces, workspace, op, owned, bytes, reply_bytes,
                          answer_wait(workspaces, workspace, wait, QUICK_CALL_S), error);
}

GPtrArray *guest_jobs(Workspaces *workspaces, const WorkspaceRef *workspace, Wait wait, GError **error)
{
    json_auto_t *reply = call_take(workspaces, workspace, "guest.jobs", NULL, NULL, NULL, wait, error);
    return reply ? guest_jobs_parse(reply, error) : NULL;
}

GuestJob *guest_job_read(Workspaces *workspaces, const WorkspaceRef *workspace, int64_t job, int64_t wait_s, Wait wait,
                         GError **error)
{
    int64_t most_s = setting_number(workspaces->config, SETTING_command_timeout_s);
    wait_s = CLAMP(wait_s, 0, most_s);
    json_auto_t *args = json_pack("{s:I, s:I}", "job", (json_int_t)job, "wait_s", (json_int_t)wait_s);
    json_auto_t *report = workspace_call(workspaces, workspace, "guest.job", args, NULL, NULL,
                                         answer_wait(workspaces, workspace, wait, wait_s + QUICK_CALL_S), error);
    return report && wait_check(wait, error) ? guest_job_parse(report, REPORT_JOB, error) : NULL;
}

static GuestJob *ask_job(Workspaces *workspaces, const WorkspaceRef *workspace, int64_t job, const char *flag,
                         Wait wait, GError **error)
{
    json_t *args = json_pack("{s:I, s:b}", "job", (json_int_t)job, flag, true);
    json_auto_t *report = call_take(workspaces, workspace, "guest.job", args, NULL, NULL, wait, error);
    return report ? guest_job_parse(report, REPORT_JOB, error) : NULL;
}

GuestJob *guest_job_peek(Workspaces *workspaces, const WorkspaceRef *workspace, int64_t job, Wait wait, GError **error)
{
    return ask_job(workspaces, workspace, job, "peek", wait, error);
}

GuestJob *guest_job_stop(Workspaces *workspaces, const WorkspaceRef *workspace, int64_t job, Wait wait, GError **error)
{
    return ask_job(workspaces, workspace, job, "stop", wait, error);
}

GStrv guest_processes(Workspaces *workspaces, const WorkspaceRef *workspace, Wait wait, GError **error)
{
    json_auto_t *reply = call_take(workspaces, workspace, "guest.processes", NULL, NULL, NULL, wait, error);
    return reply ? guest_processes_parse(reply, error) : NULL;
}

GBytes *guest_read_range(Workspaces *workspaces, const WorkspaceRef *workspace, const char *path, int64_t offset,
                         size_t length, int64_t *file_size, Wait wait, GError **error)
{
    static const Field fields[] = {{"size", 0, FIELD_NUMBER, REQUIRED, NULL}, {0}};
    length = MIN(length, GUEST_PIECE_BYTES);
    g_autoptr(GBytes) piece = NULL;
    json_t *args = json_pack("{s:o, s:I, s:I}", "path", json_text(path), "offset", (json_int_t)offset, "length",
                             (json_int_t)length);
    json_auto_t *reply = call_take(workspaces, workspace, "guest.read", args, NULL, &piece, wait, error);
    if (!reply || !message_parse(reply, fields, file_size ?: &(int64_t){0}, error))
        return NULL;
    if (g_bytes_get_size(piece) > length)
        return or_null(fail(error, ERROR_INVALID, "the workspace sent more of %s than was asked for", path));
    return g_steal_pointer(&piece);
}

GBytes *guest_read_file(Workspaces *workspaces, const WorkspaceRef *workspace, const char *path, size_t limit,
                        Wait wait, GError **error)
{
    g_autoptr(GString) content = g_string_new(NULL);
    size_t length = MIN(limit, COPY_PIECE_BYTES - 1) + 1;
    for (size_t done = 0, count = length; count == length; done += count) {
        int64_t size = 0;
        g_autoptr(GBytes) piece =
            guest_read_range(workspaces, workspace, path, (int64_t)done, length, &size, wait, error);
        if (!piece)
            return NULL;
        const char *data = g_bytes_get_data(piece, &count);
        if (done + count > limit || (uint64_t)size > limit) {
            g_autofree char *most = text_size(limit);
            return or_null(fail(error, ERROR_TOO_LARGE, "%s is larger than %s", path, most));
        }
        g_string_append_len(content, data, (gssize)count);
    }
    return g_string_free_to_bytes(g_steal_pointer(&content));
}

/* The guest gathers full pieces under `name`. A short piece is the last, and makes the file. */
static bool write_piece(Workspaces *workspaces, const WorkspaceRef *workspace, const char *path, const char *name,
                        size_t offset, GBytes *piece, Wait wait, GError **error)
{
    bool is_last = g_bytes_get_size(piece) < COPY_PIECE_BYTES;
    json_t *args = is_last ? json_pack("{s:o, s:s*}", "path", json_text(path), "staged", offset ? name : NULL)
                           : json_pack("{s:s, s:I}", "name", name, "offset", (json_int_t)offset);
    json_auto_t *reply =
        call_take(workspaces, workspace, is_last ? "guest.write" : "guest.stage", args, piece, NULL, wait, error);
    if (!reply && offset > 0 && wait_check(wait, NULL)) {
        /* An empty first piece frees the others, or a refused upload would keep the space that it was refused for. */
        json_t *restart = json_pack("{s:s, s:i}", "name", name, "offset", 0);
        json_decref(call_take(workspaces, workspace, "guest.stage", restart, NULL, NULL, wait, NULL));
    }
    return reply != NULL;
}

bool guest_write_file(Workspaces *workspaces, const WorkspaceRef *workspace, const char *path, GBytes *content,
                      Wait wait, GError **error)
{
    g_autofree char *name = text_random_hex(8);
    size_t size = g_bytes_get_size(content);
    for (size_t offset = 0; offset <= size; offset += COPY_PIECE_BYTES) {
        g_autoptr(GBytes) piece = g_bytes_new_from_bytes(content, offset, MIN(size - offset, COPY_PIECE_BYTES));
        if (!write_piece(workspaces, workspace, path, name, offset, piece, wait, error))
            return false;
    }
    return true;
}

static GBytes *read_local_piece(int fd, GError **error)
{
    g_autofree char *data = g_malloc(COPY_PIECE_BYTES);
    size_t done = 0;
    for (ssize_t count; done < COPY_PIECE_BYTES && (count = read(fd, data + done, COPY_PIECE_BYTES - done));) {
        if (count < 0 && errno != EINTR)
            return or_null(fail_errno(error, errno, "reading a file for the workspace"));
        done += (size_t)MAX(count, 0);
    }
    return g_bytes_new_take(g_steal_pointer(&data), done);
}

bool guest_copy_in(Workspaces *workspaces, const WorkspaceRef *workspace, const char *path, int fd, Wait wait,
                   GError **error)
{
    g_autofree char *name = text_random_hex(8);
    for (size_t offset = 0;; offset += COPY_PIECE_BYTES) {
        g_autoptr(GBytes) piece = read_local_piece(fd, error);
        if (!piece || !write_piece(workspaces, workspace, path, name, offset, piece, wait, error))
            return false;
        if (g_bytes_get_size(piece) < COPY_PIECE_BYTES)
            return true;
    }
}

json_t *guest_missing(Workspaces *workspaces, const WorkspaceRef *workspace, json_t *paths, Wait wait, GError **error)
{
    static const Field fields[] = {{"missing", 0, FIELD_TEXTS, REQUIRED, NULL}, {0}};
    json_t *args = json_pack("{s:O}", "paths", paths), *missing = NULL;
    json_auto_t *reply = call_take(workspaces, workspace, "guest.missing", args, NULL, NULL, wait, error);
    return reply && message_parse(reply, fields, &missing, error) ? json_incref(missing) : NULL;
}

char *guest_respell(Workspaces *workspaces, const WorkspaceRef *workspace, const char *path, Wait wait, GError **error)
{
    if (!path_has_other_spellings(path))
        return g_strdup(path);
    json_t *args = json_pack("{s:o}", "path", json_text(path));
    json_auto_t *reply = call_take(workspaces, workspace, "guest.respell", args, NULL, NULL, wait, error);
    return reply ? g_strdup(json_require_text(reply, "path", error)) : NULL;
}
