/* setup, test and dev_server: the steps of a repository's recipe, on demand. */
#include <inttypes.h>

#include "base/error.h"
#include "base/json.h"
#include "base/text.h"
#include "bot/repos/recipes/dev_server.h"
#include "bot/repos/recipes/report.h"
#include "bot/repos/recipes/steps.h"
#include "bot/review/proofs/proposed_recipe.h"
#include "bot/tools/enter.h"
#include "bot/tools/tool.h"

enum { DEV_OUTPUT_LIMIT = 3000 };

static Steps *look(ToolCall *call, Checkout *checkout, RecipeStep step, GError **error)
{
    Repos *repos = call->tools->repos;
    if (!checkout->grant)
        return or_null(step_fail_absent(repos, call->context, checkout, NULL, step, error));
    return recipe_look(repos, call->context, checkout, error);
}

static bool say_no_setup(ToolCall *call, const Checkout *checkout, const Steps *steps, GError **error)
{
    for (guint i = 0; i < steps->projects->len; i++)
        if (steps_lack(steps, steps->projects->pdata[i], STEP_SETUP))
            return step_fail_absent(call->tools->repos, call->context, checkout, steps, STEP_SETUP, error);
    g_string_append_printf(call->output, "%s needs no set-up.\n", checkout->grant->name);
    return true;
}

static bool run_setup(ToolCall *call, GError **error)
{
    g_autoptr(Checkout) checkout = enter_checkout(call, error);
    g_autoptr(Steps) steps = checkout ? look(call, checkout, STEP_SETUP, error) : NULL;
    if (!steps)
        return false;
    if (steps->parts[STEP_SETUP]->len == 0)
        return say_no_setup(call, checkout, steps, error);
    /* This very call may have checked the repository out, which set it up. */
    bool was_set_up = checkout->setup.output;
    bool ran = was_set_up || recipe_set_up_again(call->tools->repos, call->context, checkout, steps, error);
    g_string_append(call->output, checkout->setup.output ?: "");
    call->failed = checkout->setup.failed;
    if (call->failed && !was_set_up)
        report_how_to_propose(call->context, call->output);
    return ran;
}

/* A failure of the repository's own command more likely lies in the code. */
static bool may_blame_recipe(const GPtrArray *results)
{
    for (guint i = 0; i < results->len; i++) {
        const PartResult *result = results->pdata[i];
        if (result->status == STATUS_NOT_FOUND || (result->status != 0 && result->part->origin == FROM_GUESS))
            return true;
    }
    return false;
}

static void report_check(ToolCall *call, const Checkout *checkout, const Steps *steps, const GPtrArray *results)
{
    bool is_outdated = checkout->setup_was_outdated && checkout->setup.failed;
    g_autoptr(GString) summary = g_string_new(is_outdated ? "failed: set-up, so the install is out of date\n" : "");
    for (guint i = 0; i < results->len; i++) {
        g_autofree char *line = report_part(checkout->env, results->pdata[i]);
        g_string_append_printf(summary, "%s\n", line);
        report_failed_tests(summary, checkout, results->pdata[i]);
    }
    bool none_ran = !part_results_failed(results) && part_results_tests_run(results) == TESTS_NONE_RAN;
    if (none_ran)
        g_string_append(summary, "No test ran, so this says nothing about what the code does.\n");
    report_not_run(summary, steps->declared);
    report_unknown_projects(summary, steps, STEP_CHECK);
    report_text(call->output, checkout->env, summary->str);
    report_outputs(call->output, checkout, results);
    call->failed = is_outdated || none_ran || part_results_failed(results);
    if (none_ran || may_blame_recipe(results))
        report_how_to_propose(call->context, call->output);
}

static Steps *prepare_check(ToolCall *call, Checkout *checkout, GError **error)
{
    Repos *repos = call->tools->repos;
    g_autoptr(Steps) steps = look(call, checkout, STEP_CHECK, error);
    if (steps && steps->parts[STEP_CHECK]->len == 0)
        return or_null(step_fail_absent(repos, call->context, checkout, steps, STEP_CHECK, error));
    return steps && recipe_update_setup(repos, call->context, checkout, steps, error) ? g_steal_pointer(&steps) : NULL;
}

static bool run_test(ToolCall *call, GError **error)
{
    Repos *repos = call->tools->repos;
    g_autoptr(Checkout) checkout = enter_checkout_to_check(call, error);
    if (!checkout)
        return false;
    g_autoptr(Steps) steps = prepare_check(call, checkout, error);
    if (!recipe_await_services(repos, call->context, checkout, steps ? error : NULL) || !steps)
        return false;
    g_autoptr(GPtrArray) results = part_results_new();
    bool ran = step_run(repos, call->context, checkout, steps->parts[STEP_CHECK], &(RunOptions){.is_check = true},
                        results, error);
    report_check(call, checkout, steps, results);
    return ran && recipe_check_supplied(checkout, error);
}

static bool run_propose_recipe(ToolCall *call, GError **error)
{
    g_autoptr(Checkout) checkout = enter_checkout(call, error);
    if (!checkout)
        return false;
    if (!checkout->grant)
        return step_fail_absent(call->tools->repos, call->context, checkout, NULL, STEP_CHECK, error);
    return recipe_propose(call->tools->repos, call->context, checkout->grant, call->args, call->key, call->output,
                          error);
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
            : dev_server_start(call->tools->repos, call->context, checkout, &server, error);
    if (!listening)
        return false;
    g_autofree char *output = text_head_tail(server.output, DEV_OUTPUT_LIMIT);
    g_autofree char *text = g_strdup_printf("The dev server %s at http://%s:%d, as job %" PRId64 ".\n$ %s\n%s",
                                            server.was_running ? "was already listening" : "is listening", server.host,
                                            server.port, server.job, server.command, output);
    report_text(call->output, checkout->env, text);
    return true;
}

const Tool recipe_tools[] = {
    {
        .name = "setup",
        .description = "Install the repository's dependencies again. Opening it and `test` do so by themselves, so "
                       "call this only after a failure, or to use a changed dependency elsewhere.",
        .parameters = "{\"type\": \"object\", \"properties\": {" REPO_PARAMETER "}}",
        .step = "Setting up",
        .needs = NEEDS_WORKSPACE,
        .offered_with = OFFER_REPO,
        .run = run_setup,
    },
    {
        .name = "test",
        .description = "Run the repository's tests, lint and type checks. The result gives each part's command, which "
                       "you can narrow with bash.",
        .parameters = "{\"type\": \"object\", \"properties\": {" REPO_PARAMETER "}}",
        .step = "Running tests",
        .needs = NEEDS_WORKSPACE,
        .offered_with = OFFER_REPO,
        .run = run_test,
    },
    {
        .name = "propose_recipe",
        .description = "Propose bash commands for a recipe that is missing or wrong. They are proved on the default "
                       "branch in a clean workspace, then posted for an admin to save. A step left out stays as it is.",
        .parameters = "{\"type\": \"object\", \"properties\": {"
                      "\"setup\": {\"type\": \"string\", \"description\": \"Installs dependencies.\"},"
                      "\"start\": {\"type\": \"string\", \"description\": \"Starts servers and exits. Replaces CI's "
                      "services and variables.\"},"
                      "\"check\": {\"type\": \"string\", \"description\": \"Runs the tests.\"}," REPO_PARAMETER "}}",
        .step = "Proving a recipe",
        .needs = NEEDS_WORKSPACE,
        .offered_with = OFFER_REPO,
        .repeatable = true,
        .run = run_propose_recipe,
    },
    {
        .name = "dev_server",
        .description =
            "Start the repository's dev server as a job, and wait until it listens. People cannot open its address.",
        .parameters =
            "{\"type\": \"object\", \"properties\": {"
            "\"command\": {\"type\": \"string\", \"description\": \"Use this from now on, not the recipe's.\"},"
            "\"restart\": {\"type\": \"boolean\"}," REPO_PARAMETER "}}",
        .step = "Starting the dev server",
        .subject = "command",
        .needs = NEEDS_WORKSPACE,
        .offered_with = OFFER_REPO,
        .repeatable = true,
        .run = run_dev_server,
    },
    {0},
};
