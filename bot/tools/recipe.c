/* setup, test and dev_server: the steps of a repository's recipe, on demand. */
#include <inttypes.h>

#include "base/error.h"
#include "base/json.h"
#include "base/text.h"
#include "bot/repos/recipes/dev_server.h"
#include "bot/repos/recipes/report.h"
#include "bot/repos/recipes/steps.h"
#include "bot/tools/enter.h"
#include "bot/tools/tool.h"

enum { DEV_OUTPUT_LIMIT = 3000 };

static bool run_step(ToolCall *call, const Checkout *checkout, Step step, GError **error)
{
    g_autoptr(GPtrArray) parts =
        step_resolve(call->tools->repos, call->context, checkout, checkout->directory, step, error);
    if (!parts)
        return false;
    if (parts->len > 0)
        return step_run(call->tools->repos, call->context, checkout, parts, call->output, &call->failed, error);
    if (step != STEP_SETUP || !checkout->grant)
        return step_fail_absent(call->tools->repos, call->context, checkout, step, error);
    g_string_append_printf(call->output, "%s needs no set-up.\n", checkout->grant->name);
    return true;
}

static bool run_setup(ToolCall *call, GError **error)
{
    g_autoptr(Checkout) checkout = enter_checkout(call, error);
    if (!checkout)
        return false;
    if (!checkout->setup.output)
        return run_step(call, checkout, STEP_SETUP, error);
    /* This very call checked the repository out, which set it up. */
    g_string_append(call->output, checkout->setup.output);
    call->failed = checkout->setup.failed;
    return true;
}

static bool run_test(ToolCall *call, GError **error)
{
    g_autoptr(Checkout) checkout = enter_checkout(call, error);
    return checkout && run_step(call, checkout, STEP_CHECK, error);
}

static bool run_dev_server(ToolCall *call, GError **error)
{
    g_autoptr(Checkout) checkout = enter_checkout(call, error);
    if (!checkout)
        return false;
    const char *command = json_get_text(call->args, "command", "");
    g_auto(DevServer) server = {0};
    bool listening =
        *command || json_get_bool(call->args, "restart", false)
            ? dev_server_restart(call->tools->repos, call->context, checkout, *command ? command : NULL, &server, error)
            : dev_server_start(call->tools->repos, call->context, checkout, NULL, &server, error);
    if (!listening)
        return false;
    g_autofree char *output = text_head_tail(server.output, DEV_OUTPUT_LIMIT);
    g_autofree char *text = g_strdup_printf("The dev server %s at http://localhost:%d, as job %" PRId64 ".\n$ %s\n%s",
                                            server.was_running ? "was already listening" : "is listening", server.port,
                                            server.job, server.command, output);
    report_text(call->output, checkout->env, text);
    return true;
}

const Tool recipe_tools[] = {
    {
        .name = "setup",
        .description = "Install the repository's dependencies by its own recipe. This happens by itself when the "
                       "repository is first opened, so call it only after that failed or a lock file changed.",
        .parameters = "{\"type\": \"object\", \"properties\": {" REPO_PARAMETER "}}",
        .step = "Setting up",
        .needs = NEEDS_WORKSPACE,
        .run = run_setup,
    },
    {
        .name = "test",
        .description = "Run all of the repository's checks by its own recipe, in every project of a monorepo. The "
                       "result shows each command, which you can narrow to one test with bash. Run it before you push.",
        .parameters = "{\"type\": \"object\", \"properties\": {" REPO_PARAMETER "}}",
        .step = "Running tests",
        .needs = NEEDS_WORKSPACE,
        .run = run_test,
    },
    {
        .name = "dev_server",
        .description = "Start the repository's dev server in the background, unless it is running, wait until it "
                       "listens, and report its address. The address works only inside the workspace, for screenshot "
                       "and curl: people cannot open it. Read its log with `jobs`.",
        .parameters =
            "{\"type\": \"object\", \"properties\": {"
            "\"command\": {\"type\": \"string\", \"description\": \"Start this instead of the recipe's "
            "command from now on, replacing a running server.\"},"
            "\"restart\": {\"type\": \"boolean\", \"description\": \"Stop a running server first, for one that "
            "does not reload by itself.\"}," REPO_PARAMETER "}}",
        .step = "Starting the dev server",
        .subject = "command",
        .needs = NEEDS_WORKSPACE,
        .repeatable = true,
        .run = run_dev_server,
    },
    {0},
};
