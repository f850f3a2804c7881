/* bash and jobs. */
#include <inttypes.h>

#include "base/error.h"
#include "base/json.h"
#include "bot/repos/recipes/report.h"
#include "bot/tools/enter.h"
#include "bot/tools/scratch.h"
#include "bot/tools/tool.h"

/* The model sometimes starts a server in the foreground. A person who types a command gets the whole time limit. */
enum { MODEL_TIMEOUT_S = 600 };

static bool run_bash(ToolCall *call, GError **error)
{
    int64_t timeout_s = json_get_int(call->args, "timeout_s", call->context->direct ? 0 : MODEL_TIMEOUT_S);
    if (timeout_s < 0)
        return fail(error, ERROR_INVALID, "timeout_s must be a positive number of seconds");
    g_autoptr(Checkout) checkout = enter_checkout(call, error);
    if (!checkout)
        return false;
    const Command command = {.script = json_get_text(call->args, "command", ""),
                             .directory = checkout->directory,
                             .env = checkout->env,
                             .timeout_s = timeout_s,
                             .output_limit = report_output_limit(call->context),
                             .background = json_get_bool(call->args, "background", false),
                             .is_shown = true};
    g_auto(CommandResult) result = {0};
    bool ran =
        guest_run(call->tools->workspaces, call->context->workspace, &command, &result, call->context->wait, error);
    if (ran && command.background) {
        g_string_append_printf(call->output, "Started job %" PRId64 ".\n", result.job);
        return true;
    }
    report_command(call->output, checkout->env, &result, ran);
    if (ran && call->output->len == 0)
        g_string_append(call->output, "(no output)\n");
    call->failed = result.status != 0;
    if (ran && result.status == STATUS_NOT_FOUND)
        recipe_supply_after_miss(call->tools->repos, call->context, checkout);
    return ran;
}

static bool list_jobs(ToolCall *call, const Checkout *checkout, GError **error)
{
    g_autoptr(GPtrArray) jobs =
        guest_jobs(call->tools->workspaces, call->context->workspace, call->context->wait, error);
    for (guint i = 0; jobs && i < jobs->len; i++)
        report_job(call->output, checkout->env, jobs->pdata[i]);
    if (jobs && jobs->len == 0)
        g_string_append(call->output, "There are no background jobs.\n");
    return jobs != NULL;
}

static bool run_jobs(ToolCall *call, GError **error)
{
    int64_t number = json_get_int(call->args, "job", 0);
    const char *action = json_get_text(call->args, "action", number ? "read" : "list");
    if (!number && !g_str_equal(action, "list"))
        return fail(error, ERROR_INVALID, "to %s a job, give its number as `job`", action);
    g_autoptr(Checkout) checkout = enter_checkout(call, error);
    if (!checkout)
        return false;
    if (g_str_equal(action, "list"))
        return list_jobs(call, checkout, error);

    int64_t wait_s = json_get_int(call->args, "wait_s", 0);
    g_autoptr(GuestJob) job =
        g_str_equal(action, "stop")
            ? guest_job_stop(call->tools->workspaces, call->context->workspace, number, call->context->wait, error)
            : guest_job_read(call->tools->workspaces, call->context->workspace, number, wait_s, call->context->wait,
                             error);
    if (!job)
        return false;
    const char *output = job->output;
    report_job(call->output, checkout->env, job);
    report_text(call->output, checkout->env, *output ? output : "(no new output)");
    return true;
}

const Tool shell_tools[] = {
    {
        .name = "bash",
        .description =
            "Run a command in a new shell at the repository's root: `cd` and `export` do not carry over. There is no "
            "terminal, input or root user. A Python virtual environment is on PATH. Long output is cut and names a "
            "file that holds all of it. Prefer read_file, edit_file and search to cat, sed and grep.",
        .parameters =
            "{\"type\": \"object\", \"required\": [\"command\"], \"properties\": {"
            "\"command\": {\"type\": \"string\"},"
            "\"timeout_s\": {\"type\": \"integer\", \"description\": \"Seconds until it is ended; 600 by default.\"},"
            "\"background\": {\"type\": \"boolean\", \"description\": \"For servers: return a job number at "
            "once.\"}," REPO_PARAMETER "}}",
        .step = "Running code",
        .subject = "command",
        .needs = NEEDS_WORKSPACE | NEEDS_SCRATCH,
        .run = run_bash,
        .standard = scratch_bash,
    },
    {
        .name = "jobs",
        .description = "List background jobs with their ports, read one's new output, or stop it.",
        .parameters =
            "{\"type\": \"object\", \"properties\": {"
            "\"action\": {\"type\": \"string\", \"enum\": [\"list\", \"read\", \"stop\"]}, \"job\": {\"type\": "
            "\"integer\"},"
            "\"wait_s\": {\"type\": \"integer\", \"description\": \"First wait up to this long for it to exit.\"}}}",
        .step = "Checking background jobs",
        .subject = "action",
        .needs = NEEDS_WORKSPACE,
        .repeatable = true,
        .run = run_jobs,
    },
    {0},
};
