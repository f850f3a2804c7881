/* python, in both tiers. */
#include "bot/workspaces/python.h"

#include <inttypes.h>

#include "base/error.h"
#include "base/json.h"
#include "base/text.h"
#include "bot/repos/recipes/report.h"
#include "bot/tools/enter.h"
#include "bot/tools/scratch.h"
#include "bot/tools/tool.h"

enum {
    MAX_CODE_BYTES = 1 << 20,
    MAX_PICTURE_BYTES = 20 << 20,
    MAX_PICTURES = 8,
    MAX_LISTED = 50,
    MAX_PATH_BYTES = 300,
    CODING_TIMEOUT_S = 600,
};

static void list_files(GString *out, const json_t *env, const PythonResult *result)
{
    for (guint i = 0; i < MIN(result->files->len, MAX_LISTED); i++) {
        const WrittenFile *file = &g_array_index(result->files, WrittenFile, i);
        g_autofree char *path = text_one_line(file->path, MAX_PATH_BYTES);
        g_autofree char *size = text_size((uint64_t)file->size);
        g_autofree char *line = g_strdup_printf("[wrote %s (%s)]", path, size);
        report_text(out, env, line);
    }
    if (result->more_files > 0)
        g_string_append_printf(out, "[and %" PRId64 " more files]\n", result->more_files);
}

static void show_figures(ToolCall *call, const PythonCall *python, const GPtrArray *figures)
{
    for (guint i = 0; i < MIN(figures->len, MAX_PICTURES); i++) {
        const char *path = figures->pdata[i];
        g_autoptr(GError) error = NULL;
        g_autoptr(FileReader) picture = file_reader_open(call->tools->workspaces, python->sandbox, path,
                                                         MAX_PICTURE_BYTES, call->context->wait, &error);
        json_t *file = picture ? file_reader_store(picture, call->tools->store, path, NULL, &error) : NULL;
        if (file)
            json_array_append_new(call->images, file);
        g_autofree char *shown = text_one_line(file ? path : error->message, MAX_PATH_BYTES);
        g_autofree char *line = file ? g_strdup_printf("[figure %s: only you see it until you post it]", shown)
                                     : g_strdup_printf("[a figure is not shown: %s]", shown);
        report_text(call->output, python->env, line);
    }
    if (figures->len > MAX_PICTURES)
        g_string_append_printf(call->output, "[only the first %d figures are shown]\n", MAX_PICTURES);
}

/* `checkout` is NULL in a scratch sandbox. */
static bool run_code(ToolCall *call, const WorkspaceRef *sandbox, const Checkout *checkout, GError **error)
{
    const PythonCall python = {.sandbox = sandbox,
                               .code = json_get_text(call->args, "code", ""),
                               .directory = checkout ? checkout->directory : NULL,
                               .env = checkout ? checkout->env : NULL,
                               .timeout_s = json_get_int(call->args, "timeout_s", checkout ? CODING_TIMEOUT_S : 0),
                               .output_limit = report_output_limit(call->context)};
    g_auto(PythonResult) result = {0};
    Tools *tools = call->tools;
    bool ran = python_run(tools->workspaces, tools->store, tools->config, call->context, &python, &result, error);
    report_text(call->output, python.env, result.output ?: "");
    if (result.kernel_ended)
        g_string_append(call->output, "[the Python kernel has ended: " PYTHON_STATE_LOST "]\n");
    call->failed = result.failed;
    if (result.files) {
        list_files(call->output, python.env, &result);
        show_figures(call, &python, result.figures);
    }
    return ran;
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
    g_autoptr(Checkout) checkout = check_arguments(call->args, error) ? enter_checkout(call, error) : NULL;
    return checkout && run_code(call, call->context->workspace, checkout, error);
}

static bool run_in_scratch(ToolCall *call, GError **error)
{
    g_autoptr(WorkspaceRef) scratch = check_arguments(call->args, error) ? enter_scratch(call, error) : NULL;
    return scratch && run_code(call, scratch, NULL, error) && scratch_check_space(call, scratch, error);
}

const Tool python_tools[] = {
    {
        .name = "python",
        .description = "Run Python in a kernel that keeps its variables between calls, like a notebook, and shares "
                       "files with bash. Each matplotlib figure is shown to you, with a path for post_file.",
        .parameters = "{\"type\": \"object\", \"required\": [\"code\"], \"properties\": {"
                      "\"code\": {\"type\": \"string\"},"
                      "\"timeout_s\": {\"type\": \"integer\", \"description\": \"Seconds until it is ended; 600 by "
                      "default.\"}," REPO_PARAMETER "}}",
        .step = "Running Python",
        .subject = "code",
        .needs = NEEDS_WORKSPACE | NEEDS_SCRATCH,
        .run = run_in_workspace,
        .standard = run_in_scratch,
    },
    {0},
};
