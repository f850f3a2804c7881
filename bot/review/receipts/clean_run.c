#include "bot/review/receipts/clean_run.h"

#include <string.h>

#include "base/mask.h"
#include "bot/repos/recipes/declared.h"
#include "bot/repos/recipes/report.h"
#include "bot/repos/recipes/toolchains.h"
#include "bot/review/receipts/setup_failure.h"
#include "bot/review/receipts/unsupplied.h"
#include "bot/workspaces/guest_script.h"
#include "workspace/protocol/guest_limits.h"

enum { MAX_REASON = 300, RECEIPT_OUTPUT_LIMIT = GUEST_MAX_OUTPUT_LIMIT };

extern const EmbeddedFile receipts_scripts[];

typedef struct {
    Receipts *receipts;
    Context context;
    const char *commit, *base;
    const Overlay *overlay;
    const Change *change;
    CheckRun *run;
} Runner;

void overlay_clear(Overlay *overlay)
{
    g_string_free(overlay->paths, TRUE);
    json_decref(overlay->texts);
}

static bool run_script(const Runner *runner, const Command *command, CommandResult *result, GError **error)
{
    return guest_run_script(runner->receipts->workspaces, runner->context.workspace, receipts_scripts, command, result,
                            runner->context.wait, error);
}

/* A branch or tag named like the commit would have been checked out in its place, and set-up may move HEAD. */
static bool confirm_commit(const Runner *runner, const Checkout *checkout, GError **error)
{
    const Command command = {.script = "is_at_commit.sh",
                             .args = (const char *const[]){runner->commit, NULL},
                             .directory = checkout->directory};
    g_auto(CommandResult) result = {0};
    if (!run_script(runner, &command, &result, error))
        return false;
    if (result.status == 0)
        return true;
    return fail(error, ERROR_CONFLICT,
                "after set-up, the checkout was no longer at %.12s" NEXT_STEP
                "Make the repository's set-up leave HEAD alone.",
                runner->commit);
}

static bool take_files(const Runner *runner, const Checkout *checkout, GError **error)
{
    const Overlay *overlay = runner->overlay;
    g_autoptr(GBytes) paths = g_bytes_new(overlay->paths->str, overlay->paths->len);
    const Command command = {.script = "take_files.sh",
                             .args = (const char *const[]){overlay->from, NULL},
                             .directory = checkout->directory,
                             .input = paths};
    g_auto(CommandResult) result = {0};
    if (!run_script(runner, &command, &result, error))
        return false;
    g_autofree char *said = text_one_line(result.output, MAX_REASON);
    return result.status == 0 ||
           fail(error, ERROR_FAILED, "git could not take files from %.12s: %s" NEXT_STEP "`!receipt` tries again.",
                overlay->from, said);
}

static bool lay_over(const Runner *runner, const Checkout *checkout, GError **error)
{
    if (runner->overlay->paths->len > 0 && !take_files(runner, checkout, error))
        return false;
    const char *name;
    json_t *text;
    json_object_foreach (runner->overlay->texts, name, text) {
        g_autofree char *path = g_build_filename(checkout->directory, name, NULL);
        g_autoptr(GBytes) content = g_bytes_new(json_string_value(text), json_string_length(text));
        if (!guest_write_file(runner->receipts->workspaces, runner->context.workspace, path, content,
                              runner->context.wait, error))
            return false;
    }
    return true;
}

/* Gives the run its steps. */
static Checkout *check_out(Runner *runner, const char *repo, GError **error)
{
    Repos *repos = runner->receipts->repos;
    const Overlay *overlay = runner->overlay;
    g_autoptr(GString) description = g_string_new(NULL);
    g_autoptr(Checkout) checkout =
        checkout_open(repos, &runner->context, repo, (Opening){.ref = runner->commit}, description, error);
    if (!checkout || !confirm_commit(runner, checkout, error) || (overlay && !lay_over(runner, checkout, error)))
        return NULL;
    Steps *steps = runner->run->steps = recipe_look(repos, &runner->context, checkout, error);
    if (!steps ||
        (overlay && overlay->set_up_again && !recipe_set_up_again(repos, &runner->context, checkout, steps, error)))
        return NULL;
    return g_steal_pointer(&checkout);
}

/* A line for each part, where there is more to say than the one command. */
static void describe_parts(const json_t *env, CheckRun *run)
{
    g_autoptr(GString) lines = g_string_new(NULL);
    for (guint i = 0; i < run->results->len; i++) {
        const PartResult *result = run->results->pdata[i];
        g_autofree char *line = report_part(env, result);
        if (run->results->len > 1 || result->part->origin >= FROM_DECLARATION)
            g_string_append_printf(lines, "%s\n", line);
    }
    for (size_t i = 0; i < json_array_size(run->unprepared); i++)
        g_string_append_printf(lines, "not run: the check of %s, whose set-up failed\n",
                               json_string_value(json_array_get(run->unprepared, i)));
    g_autofree char *unsupplied = run->unsupplied ? text_one_line(run->unsupplied->message, MAX_REASON) : NULL;
    if (unsupplied)
        g_string_append_printf(lines, "not run: the checks of a project that the change does not touch, since %s\n",
                               unsupplied);
    report_not_run(lines, run->steps->declared);
    report_unknown_projects(lines, run->steps, STEP_CHECK);
    report_text(run->parts, env, lines->str);
    g_string_truncate(run->parts, strlen(g_strchomp(run->parts->str)));
}

static void explain_setup(const Checkout *checkout, CheckRun *run, GError **problem)
{
    g_string_append(run->output, checkout->setup.output);
    g_autofree char *how = checkout->setup.guess_failed ? step_how_to_replace(checkout, STEP_SETUP) : NULL;
    setup_failure_explain(checkout->setup.parts, checkout->env, how, problem);
}

static RunEnd run_parts(Runner *runner, Checkout *checkout, const GPtrArray *parts)
{
    CheckRun *run = runner->run;
    json_object_set_new(checkout->env, "THIMBLE_BASE_COMMIT", json_string(runner->base));
    const RunOptions options = {.is_check = true, .output_limit = RECEIPT_OUTPUT_LIMIT / parts->len};
    bool ran =
        step_run(runner->receipts->repos, &runner->context, checkout, parts, &options, run->results, &run->problem);
    report_outputs(run->output, checkout, run->results);
    for (guint i = 0; ran && !run->problem && i < run->results->len; i++) {
        const GError *missing_tool = ((const PartResult *)run->results->pdata[i])->problem;
        run->problem = missing_tool ? g_error_copy(missing_tool) : NULL;
    }
    return run->problem ? RUN_ERROR : RUN_CHECKED;
}

/* One project that cannot be set up does not keep the others from being checked. */
static RunEnd check_without_setup(Runner *runner, Checkout *checkout, const GPtrArray *parts)
{
    CheckRun *run = runner->run;
    run->lack = checkout->lane_problem ? g_error_copy(checkout->lane_problem) : NULL;
    g_autoptr(GPtrArray) spared = setup_failure_spared_parts(checkout->setup.parts, parts, run->unprepared);
    if (spared->len > 0) {
        explain_setup(checkout, run, run->lack ? NULL : &run->lack);
        return run_parts(runner, checkout, spared);
    }
    for (guint i = 0; i < parts->len; i++)
        if (!step_check_tools(runner->receipts->repos, &runner->context, checkout, parts->pdata[i], &run->problem))
            return RUN_ERROR;
    explain_setup(checkout, run, &run->problem);
    return RUN_SETUP_FAILED;
}

/* The parts that can run though a toolchain is missing, which only projects that the change leaves alone need. */
static GPtrArray *parts_without_toolchain(const Runner *runner, const Checkout *checkout, json_t *families)
{
    const GPtrArray *chosen = checkout->toolchains->chosen;
    const Steps *steps = runner->run->steps;
    for (guint i = 0; i < chosen->len; i++) {
        const ChosenToolchain *each = chosen->pdata[i];
        if (each->problem && !unsupplied_add(families, each->tool, each->source, steps, runner->change))
            return g_ptr_array_new();
    }
    return checkout->services_problem ? g_ptr_array_new() : unsupplied_spared_parts(families, steps->parts[STEP_CHECK]);
}

static void forget_setup_of(SetupResult *setup, const json_t *families)
{
    if (!setup->failed || !setup->parts || !part_results_failed(setup->parts))
        return;
    for (guint i = setup->parts->len; i-- > 0;) {
        const PartResult *result = setup->parts->pdata[i];
        /* A time-out or a limit has kept the later parts from running. */
        if (unsupplied_hinders(families, result->part) &&
            (!result->problem || error_is(result->problem, ERROR_TOOL_MISSING)))
            g_ptr_array_remove_index(setup->parts, i);
    }
    setup->failed = part_results_failed(setup->parts);
}

static void name_commands(CheckRun *run, const Checkout *checkout, const GPtrArray *parts)
{
    g_string_truncate(run->command, 0);
    for (guint i = 0; i < parts->len; i++) {
        g_autofree char *command = mask_text(checkout->env, ((const StepPart *)parts->pdata[i])->command);
        g_string_append_printf(run->command, "%s%s", i ? "; " : "", command);
    }
}

static RunEnd check_parts(Runner *runner, Checkout *checkout, const GPtrArray *parts)
{
    return checkout->setup.failed ? check_without_setup(runner, checkout, parts) : run_parts(runner, checkout, parts);
}

static RunEnd check(Runner *runner, Checkout *checkout)
{
    CheckRun *run = runner->run;
    const GPtrArray *parts = run->steps->parts[STEP_CHECK];
    if (parts->len == 0)
        return RUN_NO_CHECK;
    name_commands(run, checkout, parts);
    if (recipe_check_supplied(checkout, &run->problem))
        return check_parts(runner, checkout, parts);
    json_auto_t *families = json_array();
    g_autoptr(GPtrArray) spared = parts_without_toolchain(runner, checkout, families);
    if (spared->len == 0)
        return RUN_ERROR;
    run->unsupplied = g_steal_pointer(&run->problem);
    name_commands(run, checkout, spared);
    forget_setup_of(&checkout->setup, families);
    return check_parts(runner, checkout, spared);
}

/* A lane that does not work has no hosts, and allowing one by hand would not mend it. */
static void name_refusals(const Runner *runner, const GError *lane_problem)
{
    CheckRun *run = runner->run;
    g_autoptr(GPtrArray) blocked = workspace_take_blocked(runner->receipts->workspaces, runner->context.workspace);
    for (size_t i = 0; i < MIN(blocked->len, RECEIPT_MAX_NAMES); i++) {
        const BlockedHost *each = blocked->pdata[i];
        const char *code = error_code_name(error_code(each->refusal));
        g_autofree char *target = blocked_host_target(each);
        /* Only what an admin can allow is named by its host alone. */
        g_autofree char *name = each->port == BLOCKED_RECORD_PORT   ? g_strconcat(each->host, " (look-up)", NULL)
                                : blocked_host_can_be_allowed(each) ? g_strdup(target)
                                                                    : g_strdup_printf("%s (%s)", target, code);
        if (!json_array_has_text(run->refused, name))
            json_array_append_new(run->refused, json_text(name));
        g_string_append_printf(run->output, "[%s: %.300s]\n", code, each->refusal->message);
        run->lack = run->lack ?: g_error_copy(lane_problem ?: each->refusal);
    }
}

static RunEnd run_in_workspace(Runner *runner, const char *repo)
{
    CheckRun *run = runner->run;
    g_autoptr(Checkout) checkout = check_out(runner, repo, &run->problem);
    RunEnd end = checkout ? check(runner, checkout) : RUN_ERROR;
    name_refusals(runner, checkout ? checkout->lane_problem : NULL);
    if (!checkout)
        return end;
    describe_parts(checkout->env, run);
    if (!run->lack && checkout->toolchains->packages_problem)
        run->lack = g_error_copy(checkout->toolchains->packages_problem);
    return end;
}

CheckRun *clean_run_if_no_check(const Source *source, const char *commit, Wait wait)
{
    g_autoptr(Recipe) declared = declared_recipe(source, NULL, wait, NULL);
    const json_t *overrides = source->grant->recipe;
    g_autoptr(Steps) usual = declared ? steps_resolve(overrides, declared, (const char *const *)declared->files) : NULL;
    g_autoptr(Recipe) own =
        usual && usual->parts[STEP_CHECK]->len == 0 ? declared_recipe(source, commit, wait, NULL) : NULL;
    g_autoptr(Steps) steps = own ? steps_resolve(overrides, declared, (const char *const *)own->files) : NULL;
    if (!steps || steps->parts[STEP_CHECK]->len > 0)
        return NULL;
    CheckRun *run = check_run_new();
    run->steps = g_steal_pointer(&steps);
    describe_parts(NULL, run);
    check_run_end(run, RUN_NO_CHECK);
    return run;
}

CheckRun *clean_run(ReceiptJob *job, const Change *change, const char *commit, const Overlay *overlay)
{
    Receipts *receipts = job->receipts;
    CheckRun *run = check_run_new();
    g_autoptr(WorkspaceRef) workspace =
        receipt_check_allowed(job, &run->problem)
            ? workspace_ref_add(receipts->store, OWNER_RECEIPT, job->thread->agent, job->thread->id, &run->problem)
            : NULL;
    if (!workspace)
        return run;
    Runner runner = {
        receipts, context_for_workspace(workspace, job->wait), commit, job->record.base ?: "", overlay, change, run};
    check_run_end(run, run_in_workspace(&runner, job->receipt->repo));
    job->record.code_ms += MAX(now_ms() - runner.context.began_ms, 1);
    receipts_delete_workspace(receipts, workspace, job->wait);

    /* A change of the rules ends the workspace under the check; the cause matters more than the symptom. */
    g_autoptr(GError) cause = NULL;
    if (error_is(run->problem, ERROR_WORKSPACE_LOST) && !receipt_check_allowed(job, &cause)) {
        g_clear_error(&run->problem);
        run->problem = g_steal_pointer(&cause);
    }
    return run;
}
