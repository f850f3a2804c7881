#include "bot/workspaces/python.h"

#include "base/error.h"
#include "base/json.h"
#include "base/json_escapes.h"
#include "base/text.h"
#include "bot/store/python_kernels.h"
#include "bot/workspaces/guest_script.h"
#include "bot/workspaces/scratch_run.h"

/* Outside the folders that code may fill, and gone when the sandbox stops, as the kernel is. */
#define KERNEL_FOLDER "/run/thimble/python"

enum { MAX_REPORT_BYTES = 1 << 20, MAX_KERNEL_ID_BYTES = 300, CLEAR_TIMEOUT_S = 20, STATUS_NOT_FOUND = 127 };

extern const EmbeddedFile python_sources[], workspaces_scripts[];

static bool install_kernel(Workspaces *workspaces, const WorkspaceRef *sandbox, Wait wait, GError **error)
{
    json_auto_t *paths = json_array();
    for (const EmbeddedFile *source = python_sources; source->name; source++)
        json_array_append_new(paths, json_sprintf(KERNEL_FOLDER "/%s", source->name));
    json_auto_t *missing = guest_missing(workspaces, sandbox, paths, wait, error);
    for (size_t i = 0; json_array_size(missing) > 0 && python_sources[i].name; i++) {
        g_autoptr(GBytes) content = g_bytes_new_static(python_sources[i].data, python_sources[i].size);
        if (!guest_write_file(workspaces, sandbox, json_string_value(json_array_get(paths, i)), content, wait, error))
            return false;
    }
    return missing != NULL;
}

static bool run_client(Workspaces *workspaces, Config *config, const PythonCall *call, CommandResult *result, Wait wait,
                       GError **error)
{
    bool in_scratch = call->sandbox->sandbox == SANDBOX_SCRATCH;
    g_autofree char *script = guest_script_text(workspaces_scripts, "python_client.sh");
    g_autoptr(GBytes) input = g_bytes_new(call->code, strlen(call->code));
    const Command command = {
        .script = script,
        .args = (const char *const[]){KERNEL_FOLDER "/client.py", in_scratch ? "--freeze" : NULL, NULL},
        .directory = call->directory,
        .env = call->env,
        .input = input,
        .timeout_s = call->timeout_s,
        .output_limit = call->output_limit,
        .title = "the Python kernel",
        .works_in_job = true};
    return in_scratch ? scratch_run(workspaces, config, call->sandbox, command, result, wait, error)
                      : guest_run(workspaces, call->sandbox, &command, result, wait, error);
}

static void written_file_clear(void *file)
{
    g_free(((WrittenFile *)file)->path);
}

static bool parse_lists(const json_t *files, const json_t *figures, PythonResult *result)
{
    result->files = g_array_new(FALSE, FALSE, sizeof(WrittenFile));
    g_array_set_clear_func(result->files, written_file_clear);
    result->figures = g_ptr_array_new_with_free_func(g_free);
    for (size_t i = 0; i < json_array_size(files); i++) {
        const char *path = NULL;
        json_int_t size = 0;
        if (json_unpack(json_array_get(files, i), "{s:s, s:I}", "path", &path, "size", &size) < 0)
            return false;
        g_array_append_vals(result->files, &(WrittenFile){g_strdup(path), size}, 1);
    }
    for (size_t i = 0; i < json_array_size(figures); i++) {
        if (!json_is_string(json_array_get(figures, i)))
            return false;
        g_ptr_array_add(result->figures, g_strdup(json_string_value(json_array_get(figures, i))));
    }
    return json_is_array(files) && json_is_array(figures);
}

/* Returns the kernel's id. */
static char *read_report(Workspaces *workspaces, const WorkspaceRef *sandbox, PythonResult *result, Wait wait,
                         GError **error)
{
    g_autoptr(GBytes) text =
        guest_read_file(workspaces, sandbox, KERNEL_FOLDER "/report.json", MAX_REPORT_BYTES, wait, error);
    json_auto_t *report = text ? json_parse_foreign(g_bytes_get_data(text, NULL), g_bytes_get_size(text), error) : NULL;
    if (!report)
        return or_null(fail_prefix(error, "reading the Python kernel's report"));
    const char *kernel = NULL;
    int failed = 0;
    json_int_t more_files = 0;
    json_t *files = NULL, *figures = NULL;
    if (json_unpack(report, "{s:s, s:b, s:o, s:I, s:o}", "kernel", &kernel, "failed", &failed, "files", &files,
                    "more_files", &more_files, "figures", &figures) < 0 ||
        !parse_lists(files, figures, result))
        return or_null(fail(error, ERROR_FAILED, "the Python kernel's report has a missing or mistyped member"));
    result->failed = failed;
    result->more_files = more_files;
    return text_clip(kernel, MAX_KERNEL_ID_BYTES);
}

/* The sandbox cannot tell a first kernel from one that follows a sleep or a restart; the store can. */
static bool record_kernel(Store *store, Context *context, const char *kernel, GError **error)
{
    g_autofree char *last = NULL;
    if (!python_kernel_get(store, context->thread->id, &last, error))
        return false;
    if (g_strcmp0(last, kernel) == 0)
        return true;
    if (last)
        context_notice(context, "This is not the Python kernel of the last call: " PYTHON_STATE_LOST ".");
    return python_kernel_set(store, context->thread->id, kernel, error);
}

/* What a lost kernel started would otherwise run past the time limit. It has its own deadline, to work after a stop. */
static void end_orphans(Workspaces *workspaces, const WorkspaceRef *scratch)
{
    Wait wait = wait_seconds(CLEAR_TIMEOUT_S, NULL);
    g_autoptr(GPtrArray) jobs = guest_jobs(workspaces, scratch, wait, NULL);
    for (size_t i = 0; jobs && i < jobs->len; i++) {
        const GuestJob *job = jobs->pdata[i];
        if (job->running)
            guest_job_free(guest_job_stop(workspaces, scratch, job->number, wait, NULL));
    }
}

static bool explain_end(int status, PythonResult *result, GError **cause, GError **error)
{
    if (!*cause && status == STATUS_NOT_FOUND)
        return fail(error, ERROR_TOOL_MISSING,
                    "the sandbox has no python3" NEXT_STEP "The operator can install the machine's python3 package.");
    result->kernel_ended = true;
    if (*cause)
        return fail_take(error, cause);
    return fail(error, ERROR_FAILED,
                "the Python kernel crashed or exited" NEXT_STEP
                "Call again, without what ended it: a new kernel starts.");
}

bool python_run(Workspaces *workspaces, Store *store, Config *config, Context *context, const PythonCall *call,
                PythonResult *result, GError **error)
{
    if (!install_kernel(workspaces, call->sandbox, context->wait, error))
        return false;
    g_auto(CommandResult) client = {0};
    g_autoptr(GError) cause = NULL;
    run_client(workspaces, config, call, &client, context->wait, &cause);
    result->output = g_steal_pointer(&client.output);
    if (client.status != 0 && call->sandbox->sandbox == SANDBOX_SCRATCH)
        end_orphans(workspaces, call->sandbox);
    if (client.status != 0)
        return explain_end(client.status, result, &cause, error);
    /* The kernel lives, though a limit may have ended one of its children. */
    g_autofree char *kernel = read_report(workspaces, call->sandbox, result, context->wait, error);
    return kernel && record_kernel(store, context, kernel, error) && (!cause || fail_take(error, &cause));
}

void python_result_clear(PythonResult *result)
{
    g_free(result->output);
    g_clear_pointer(&result->files, g_array_unref);
    g_clear_pointer(&result->figures, g_ptr_array_unref);
}
