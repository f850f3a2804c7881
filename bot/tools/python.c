/* python, in both tiers. The programs that it runs in the sandbox are in python/. */
#include <inttypes.h>

#include "base/embed.h"
#include "base/error.h"
#include "base/json.h"
#include "base/text.h"
#include "bot/repos/recipes/report.h"
#include "bot/store/files.h"
#include "bot/store/python_kernels.h"
#include "bot/tools/attachments.h"
#include "bot/tools/scratch.h"
#include "bot/tools/tool.h"

/* Apart from the folders that code fills, and as short-lived as the kernel. */
#define KERNEL_FOLDER "/run/thimble/python"
#define STATE_LOST "its state was lost, so the variables and imports of earlier calls are gone"

enum {
    MAX_CODE_BYTES = 1 << 20,
    MAX_REPORT_BYTES = 1 << 20,
    MAX_PICTURE_BYTES = 20 << 20,
    MAX_PICTURES = 8,
    MAX_LISTED = 50,
    MAX_PATH_BYTES = 300,
    CODING_TIMEOUT_S = 600,
    CLEAR_TIMEOUT_S = 20,
    STATUS_NOT_FOUND = 127,
};

extern const EmbeddedFile python_sources[];

typedef struct {
    ToolCall *call;
    const WorkspaceRef *sandbox;
    const Checkout *checkout; /* NULL in a scratch sandbox */
} Run;

static const json_t *env_of(const Run *run)
{
    return run->checkout ? run->checkout->env : NULL;
}

static bool install_kernel(const Run *run, GError **error)
{
    ToolCall *call = run->call;
    json_auto_t *paths = json_array();
    for (const EmbeddedFile *source = python_sources; source->name; source++)
        json_array_append_new(paths, json_sprintf(KERNEL_FOLDER "/%s", source->name));
    json_auto_t *missing = guest_missing(call->tools->workspaces, run->sandbox, paths, call->context->wait, error);
    for (size_t i = 0; json_array_size(missing) > 0 && python_sources[i].name; i++) {
        g_autoptr(GBytes) content = g_bytes_new_static(python_sources[i].data, python_sources[i].size);
        if (!guest_write_file(call->tools->workspaces, run->sandbox, json_string_value(json_array_get(paths, i)),
                              content, call->context->wait, error))
            return false;
    }
    return missing != NULL;
}

static bool run_client(const Run *run, CommandResult *result, GError **error)
{
    ToolCall *call = run->call;
    const char *code = json_get_text(call->args, "code", "");
    g_autoptr(GBytes) input = g_bytes_new(code, strlen(code));
    const Command command = {.script = "exec python3 -I -S " KERNEL_FOLDER "/client.py \"$@\"",
                             .args = (const char *const[]){run->checkout ? NULL : "--freeze", NULL},
                             .directory = run->checkout ? run->checkout->directory : NULL,
                             .env = env_of(run),
                             .input = input,
                             .timeout_s = json_get_int(call->args, "timeout_s", run->checkout ? CODING_TIMEOUT_S : 0),
                             .output_limit = report_output_limit(call->context),
                             .title = "the Python kernel",
                             .works_in_job = true};
    return run->checkout
               ? guest_run(call->tools->workspaces, run->sandbox, &command, result, call->context->wait, error)
               : scratch_run(call, run->sandbox, command, result, error);
}

static json_t *read_report(const Run *run, GError **error)
{
    g_autoptr(GBytes) text = guest_read_file(run->call->tools->workspaces, run->sandbox, KERNEL_FOLDER "/report.json",
                                             MAX_REPORT_BYTES, run->call->context->wait, error);
    json_t *report = text ? json_parse(g_bytes_get_data(text, NULL), g_bytes_get_size(text), error) : NULL;
    return report ? report : or_null(fail_prefix(error, "reading the Python kernel's report"));
}

/* The sandbox cannot tell a first kernel from one that follows a sleep or a restart; the store can. */
static bool note_kernel(ToolCall *call, const json_t *report, GError **error)
{
    g_autofree char *kernel = text_clip(json_get_text(report, "kernel", ""), MAX_PATH_BYTES);
    g_autofree char *last = NULL;
    if (!python_kernel_get(call->tools->store, call->context->thread->id, &last, error))
        return false;
    if (g_strcmp0(last, kernel) == 0)
        return true;
    if (last)
        context_notice(call->context, "This is not the Python kernel of the last call: " STATE_LOST ".");
    return python_kernel_set(call->tools->store, call->context->thread->id, kernel, error);
}

static void list_files(const Run *run, const json_t *report)
{
    const json_t *files = json_object_get(report, "files");
    for (size_t i = 0; i < MIN(json_array_size(files), MAX_LISTED); i++) {
        const json_t *file = json_array_get(files, i);
        g_autofree char *path = text_one_line(json_get_text(file, "path", ""), MAX_PATH_BYTES);
        g_autofree char *size = text_size((uint64_t)json_get_int(file, "size", 0));
        g_autofree char *line = g_strdup_printf("[wrote %s (%s)]", path, size);
        report_text(run->call->output, env_of(run), line);
    }
    if (json_get_int(report, "more_files", 0) > 0)
        g_string_append_printf(run->call->output, "[and %" PRId64 " more files]\n",
                               json_get_int(report, "more_files", 0));
}

static void show_figures(const Run *run, const json_t *figures)
{
    ToolCall *call = run->call;
    for (size_t i = 0; i < MIN(json_array_size(figures), MAX_PICTURES); i++) {
        const char *path =
            json_is_string(json_array_get(figures, i)) ? json_string_value(json_array_get(figures, i)) : "";
        g_autoptr(GError) error = NULL;
        g_autoptr(GBytes) content = guest_read_file(call->tools->workspaces, run->sandbox, path, MAX_PICTURE_BYTES,
                                                    call->context->wait, &error);
        json_t *file = content ? files_add(call->tools->store, path, content, &error) : NULL;
        if (file)
            json_array_append_new(call->images, file);
        g_autofree char *shown = text_one_line(file ? path : error->message, MAX_PATH_BYTES);
        g_autofree char *line = file ? g_strdup_printf("[figure %s: only you see it until you post it]", shown)
                                     : g_strdup_printf("[a figure is not shown: %s]", shown);
        report_text(call->output, env_of(run), line);
    }
    if (json_array_size(figures) > MAX_PICTURES)
        g_string_append_printf(call->output, "[only the first %d figures are shown]\n", MAX_PICTURES);
}

static bool explain_end(ToolCall *call, const CommandResult *result, GError **cause, GError **error)
{
    if (!*cause && result->status == STATUS_NOT_FOUND)
        return fail(error, ERROR_TOOL_MISSING,
                    "the sandbox has no python3" NEXT_STEP "The operator can install the machine's python3 package.");
    g_string_append(call->output, "[the Python kernel has ended: " STATE_LOST "]\n");
    if (*cause)
        return fail_take(error, cause);
    return fail(error, ERROR_FAILED,
                "the Python kernel crashed or exited" NEXT_STEP
                "Call again, without what ended it: a new kernel starts.");
}

/* What a lost kernel started would otherwise run on, past the time limit. It must end after a stop too. */
static void end_orphans(const Run *run)
{
    Wait wait = wait_seconds(CLEAR_TIMEOUT_S, NULL);
    g_autoptr(GPtrArray) jobs = guest_jobs(run->call->tools->workspaces, run->sandbox, wait, NULL);
    for (size_t i = 0; jobs && i < jobs->len; i++) {
        const GuestJob *job = jobs->pdata[i];
        if (job->running)
            guest_job_free(guest_job_stop(run->call->tools->workspaces, run->sandbox, job->number, wait, NULL));
    }
}

static bool run_code(const Run *run, GError **error)
{
    ToolCall *call = run->call;
    if (!install_kernel(run, error))
        return false;
    g_auto(CommandResult) result = {0};
    g_autoptr(GError) cause = NULL;
    run_client(run, &result, &cause);
    report_text(call->output, env_of(run), result.output);
    if (result.status != 0 && !run->checkout)
        end_orphans(run);
    if (result.status != 0)
        return explain_end(call, &result, &cause, error);
    /* The kernel lives, though a limit may have ended one of its children. */
    json_auto_t *report = read_report(run, error);
    if (!report || !note_kernel(call, report, error))
        return false;
    call->failed = json_get_bool(report, "failed", false);
    list_files(run, report);
    show_figures(run, json_object_get(report, "figures"));
    return !cause || fail_take(error, &cause);
}

static bool check_arguments(const json_t *args, GError **error)
{
    if (strlen(json_get_text(args, "code", "")) > MAX_CODE_BYTES)
        return fail(error, ERROR_TOO_LARGE, "code may be at most %d MiB long", MAX_CODE_BYTES >> 20);
    return json_get_int(args, "timeout_s", 0) >= 0 ||
           fail(error, ERROR_INVALID, "timeout_s must be a positive number of seconds");
}

static bool run_in_workspace(ToolCall *call, GError **error)
{
    g_autoptr(Checkout) checkout =
        check_arguments(call->args, error) ? checkout_enter_with_attachments(call, error) : NULL;
    return checkout && run_code(&(Run){call, call->context->workspace, checkout}, error);
}

static bool run_in_scratch(ToolCall *call, GError **error)
{
    g_autoptr(WorkspaceRef) scratch = check_arguments(call->args, error) ? scratch_enter(call, error) : NULL;
    return scratch && run_code(&(Run){call, scratch, NULL}, error) && scratch_check_space(call, scratch, error);
}

const Tool python_tools[] = {
    {
        .name = "python",
        .description =
            "Run Python in a kernel that keeps its variables and imports between calls, like a notebook. Returns what "
            "it printed, any traceback, the value of a final expression and the files that it wrote. pandas, "
            "matplotlib and openpyxl are there. Each matplotlib figure comes back to you as a picture, with a path for "
            "post_file. Use it for anything that must be exact, and decimal or whole cents for money. It shares its "
            "files with bash. A time-out, a crash or a long pause loses the variables, and the result says so.",
        .parameters = "{\"type\": \"object\", \"required\": [\"code\"], \"properties\": {"
                      "\"code\": {\"type\": \"string\"},"
                      "\"timeout_s\": {\"type\": \"integer\", \"description\": \"Seconds until it is ended; 600 by "
                      "default in the coding tier.\"}," REPO_PARAMETER "}}",
        .step = "Running Python",
        .subject = "code",
        .needs = NEEDS_WORKSPACE | NEEDS_SCRATCH,
        .run = run_in_workspace,
        .standard = run_in_scratch,
    },
    {0},
};
