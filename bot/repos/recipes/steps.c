#include "bot/repos/recipes/steps.h"

#include <string.h>

#include "base/mask.h"
#include "bot/repos/changes.h"
#include "bot/repos/recipes/report.h"
#include "bot/repos/state.h"
#include "bot/workspaces/guest_script.h"
#include "workspace/protocol/guest_limits.h"

enum { PROBE_TIMEOUT_S = 60, MIN_PART_OUTPUT = 3000, MAX_REASON = 500 };

typedef struct {
    Repos *repos;
    Context *context;
    const Checkout *checkout;
    GError *error;
} Look;

/* Returns the output of a script that ends with 0 or 1. It gets the toolchains, but not the admin's variables, which
 * would be masked in it. */
static char *probe(const Look *look, const char *script, const char *const *args, GError **error)
{
    const Checkout *checkout = look->checkout;
    json_auto_t *env = json_pack("{s:O*}", GUEST_PATH_FIRST, json_object_get(checkout->env, GUEST_PATH_FIRST));
    const Command command = {.script = script,
                             .args = args,
                             .directory = checkout->directory,
                             .env = env,
                             .timeout_s = PROBE_TIMEOUT_S,
                             .output_limit = GUEST_MAX_OUTPUT_LIMIT};
    g_auto(CommandResult) result = {0};
    if (!guest_run_script(look->repos->workspaces, look->context->workspace, recipe_scripts, &command, &result,
                          look->context->wait, error))
        return NULL;
    if (result.status <= 1)
        return g_steal_pointer(&result.output);
    g_autofree char *output = text_one_line(result.output, MAX_REASON);
    return or_null(fail(error, ERROR_FAILED,
                        "looking at the files of %s ended with status %d. %s" NEXT_STEP
                        "Check with `git status` that the checkout is whole, then try again.",
                        checkout->grant->name, result.status, output));
}

/* A read that fails for another reason than the file itself says nothing about the project. */
static GBytes *read_manifest(void *data, const char *path)
{
    Look *look = data;
    if (look->error)
        return NULL;
    g_autofree char *absolute = g_build_filename(look->checkout->directory, path, NULL);
    g_autoptr(GError) cause = NULL;
    GBytes *content = guest_read_range(look->repos->workspaces, look->context->workspace, absolute, 0, SURVEY_MAX_FILE,
                                       NULL, look->context->wait, &cause);
    if (!content && !error_is(cause, ERROR_NOT_FOUND) && !error_is(cause, ERROR_INVALID))
        fail_take(&look->error, &cause);
    return content;
}

Steps *steps_look(Repos *repos, Context *context, const Checkout *checkout, GError **error)
{
    Look look = {repos, context, .checkout = checkout};
    g_autoptr(GStrvBuilder) globs = g_strv_builder_new(), witnesses = g_strv_builder_new();
    g_strv_builder_add(witnesses, "--");
    survey_add_globs(globs, witnesses);
    g_auto(GStrv) rest = g_strv_builder_end(witnesses);
    g_strv_builder_addv(globs, (const char **)rest);
    g_auto(GStrv) args = g_strv_builder_end(globs);
    g_autofree char *listed = probe(&look, "list_project_files.sh", (const char *const *)args, error);
    if (!listed)
        return NULL;
    g_auto(GStrv) paths = g_strsplit(listed, "\n", -1);
    g_auto(GStrv) files = survey_files((const char *const *)paths, read_manifest, &look);
    if (look.error)
        return or_null(fail_take(error, &look.error));
    return steps_resolve(checkout->grant->recipe, checkout->declared, (const char *const *)files);
}

char *step_how_to_replace(const Checkout *checkout, RecipeStep step)
{
    return g_strdup_printf("An admin can set the step with `thimble repo recipe %s %s COMMAND`, or merge it as "
                           ".thimble/%s into the default branch.",
                           checkout->grant->name, step_name(step), step_name(step));
}

bool step_fail_absent(Repos *repos, Context *context, const Checkout *checkout, const Steps *steps, RecipeStep step,
                      GError **error)
{
    if (!checkout->grant) {
        /* Its refusal lists the choices. */
        g_autofree char *usual =
            grant_default_repo(repos->config, context_grantee(context), context_channel(context), error);
        return usual && fail(error, ERROR_REPO_NOT_CHOSEN, "no repository is open in this thread");
    }
    g_autoptr(GString) why = g_string_new(NULL);
    report_unknown_projects(why, steps, step);
    if (step == STEP_CHECK)
        report_not_run(why, steps->declared);
    g_autofree char *how = step_how_to_replace(checkout, step);
    const char *first =
        context->direct || step == STEP_DEV ? "Run the command yourself." : "First " REPORT_HOW_TO_PROPOSE;
    return fail(error, ERROR_NOT_CONFIGURED, "%s has no %s step, and its files imply none%s%s" NEXT_STEP "%s %s",
                checkout->grant->name, step_name(step), why->len ? ".\n" : "", g_strchomp(why->str), first, how);
}

void part_command_clear(PartCommand *command)
{
    g_free(command->directory);
    g_strfreev(command->args);
    json_decref(command->env);
}

PartCommand part_command(const Checkout *checkout, const char *directory, const StepPart *part,
                         const RecipeCommand *command)
{
    PartCommand made = {.directory = g_canonicalize_filename(command->folder, directory),
                        .env = json_deep_copy(checkout->env)};
    json_auto_t *own = json_deep_copy(command->env), *variables = json_deep_copy(checkout->grant->variables);
    json_object_update_existing(own, variables);
    json_object_update(made.env, own);
    made.command =
        (Command){.script = command->script, .directory = made.directory, .env = made.env, .title = part->command};
    if (part->origin != FROM_SCRIPT)
        return made;
    g_autofree char *ref = g_strconcat("refs/remotes/origin/", checkout->default_branch, NULL);
    made.args = g_strdupv((char *[]){checkout->directory, ref, command->text, NULL});
    made.command.script = embedded_find(recipe_scripts, "run_recipe_file.sh")->data;
    made.command.args = (const char *const *)made.args;
    return made;
}

void part_command_wrap(PartCommand *command, const char *script, const char *argument)
{
    g_autoptr(GStrvBuilder) args = g_strv_builder_new();
    g_strv_builder_add_many(args, argument, "-c", command->command.script, "bash", NULL);
    if (command->args)
        g_strv_builder_addv(args, (const char **)command->args);
    g_strfreev(command->args);
    command->args = g_strv_builder_end(args);
    command->command.script = embedded_find(recipe_scripts, script)->data;
    command->command.args = (const char *const *)command->args;
}

bool step_check_tools(Repos *repos, Context *context, const Checkout *checkout, const StepPart *part, GError **error)
{
    if (!part->ecosystem)
        return true;
    const char *program = part->ecosystem->program;
    g_autofree char *path = probe(&(Look){repos, context, .checkout = checkout}, "has_program.sh",
                                  (const char *const[]){program, NULL}, error);
    if (!path || *path)
        return path != NULL;
    return fail(error, ERROR_TOOL_MISSING, "`%s` needs %s, which the workspace does not have" NEXT_STEP "%s",
                part->command, program, REPORT_HOW_TO_ADD_TOOL);
}

typedef struct {
    Repos *repos;
    Context *context;
    const Checkout *checkout;
    RunOptions options;
    json_t *prepared; /* {KEY: [status, part's name]} of each command that only prepares, once it has run */
} Run;

static char *key_of(const RecipeCommand *command)
{
    json_auto_t *key = json_pack("[s, s, o]", command->script, command->folder, json_deep_copy(command->env));
    return json_format(key);
}

/* Tests' names may hold the values of the admin's variables. */
static void add_masked(TestReport *report, const TestReport *read, const json_t *env)
{
    g_autoptr(Mask) mask = mask_new(env);
    g_autoptr(GString) name = g_string_new(NULL);
    for (guint i = 0; i < read->tests->len; i++, g_string_truncate(name, 0)) {
        const TestResult *test = read->tests->pdata[i];
        mask_feed(mask, test->name, strlen(test->name), true, name);
        test_report_add(report, name->str, test->status);
    }
    for (guint i = 0; i < read->runners->len; i++)
        test_report_add_runner(report, read->runners->pdata[i]);
    g_autofree char *problem = read->problem ? mask_text(env, read->problem) : NULL;
    if (problem)
        test_report_set_problem(report, "%s", problem);
}

/* A report that is missing or cannot be read leaves only the exit status. */
static void read_report(const Run *run, const char *file, TestReport *report)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GBytes) content = guest_read_file(run->repos->workspaces, run->context->workspace, file, REPORT_MAX_BYTES,
                                                run->context->wait, &error);
    json_auto_t *json = content ? json_parse(g_bytes_get_data(content, NULL), g_bytes_get_size(content), &error) : NULL;
    g_autoptr(TestReport) read = json ? test_report_from_json(json, &error) : NULL;
    if (read)
        add_masked(report, read, run->checkout->env);
    else
        test_report_set_problem(report, "the report of its tests could not be read");
}

/* Returns the file that the report goes to. */
static char *ask_for_report(PartCommand *command, const Checkout *checkout)
{
    g_autofree char *name = text_random_hex(8);
    char *file = g_strconcat(REPORTS_FOLDER "/", name, ".json", NULL);
    json_object_set_new(command->env, "THIMBLE_CHECKOUT", json_string(checkout->directory));
    part_command_wrap(command, "with_reports.sh", file);
    return file;
}

/* A folder that a declaration names may be missing, which is that command's failure. */
static bool execute(const Run *run, const RecipeCommand *command, PartResult *result)
{
    const Checkout *checkout = run->checkout;
    g_auto(PartCommand) made = part_command(checkout, checkout->directory, result->part, command);
    if (run->options.is_setup && !step_part_is_rebuilt(result->part))
        part_command_wrap(&made, "watch_reads.sh", checkout->directory);
    g_autofree char *file = run->options.is_check && !command->prepares ? ask_for_report(&made, checkout) : NULL;
    made.command.output_limit = run->options.output_limit;
    made.command.is_shown = true;
    g_autofree char *heading = g_str_equal(command->folder, ".")
                                   ? g_strconcat("$ ", command->text, NULL)
                                   : g_strdup_printf("$ cd %s && %s", command->folder, command->text);
    report_text(result->output, checkout->env, heading);
    g_auto(CommandResult) ran = {0};
    bool ended = guest_run(run->repos->workspaces, run->context->workspace, &made.command, &ran, run->context->wait,
                           &result->problem);
    report_command(result->output, checkout->env, &ran, ended);
    g_autoptr(TestReport) report = test_report_new();
    if (file && ended)
        read_report(run, file, report);
    const GPtrArray *commands = result->part->commands;
    const CheckedCommand checked = {command->may_fail ? 0 : ran.status, ran.output ?: "", report,
                                    .is_last = command == commands->pdata[commands->len - 1], .script = command->text};
    part_result_add_command(result, &checked, checkout->grant->excused_tests);
    if (error_is(result->problem, ERROR_NOT_FOUND)) {
        report_text(result->output, checkout->env, result->problem->message);
        g_clear_error(&result->problem);
        result->status = !command->may_fail;
    }
    return !result->problem && result->status == 0;
}

static bool repeat_outcome(const Run *run, const RecipeCommand *command, const json_t *outcome, PartResult *result)
{
    int status = (int)json_integer_value(json_array_get(outcome, 0));
    if (status == 0)
        return true;
    g_autofree char *text = text_one_line(command->text, MAX_REASON);
    g_autofree char *line =
        g_strdup_printf("[not run, since `%s` has failed in %s]", text, json_string_value(json_array_get(outcome, 1)));
    report_text(result->output, run->checkout->env, line);
    g_autoptr(TestReport) report = test_report_new();
    part_result_add_command(result, &(CheckedCommand){status, "", report, .script = command->text}, NULL);
    return false;
}

static bool run_command(const Run *run, const RecipeCommand *command, PartResult *result)
{
    g_autofree char *key = command->prepares ? key_of(command) : NULL;
    const json_t *outcome = key ? json_object_get(run->prepared, key) : NULL;
    if (outcome)
        return repeat_outcome(run, command, outcome, result);
    bool passed = execute(run, command, result);
    if (key && !result->problem)
        json_object_set_new(run->prepared, key, json_pack("[i, o]", result->status, json_text(result->part->name)));
    return passed;
}

static void run_part(const Run *run, PartResult *result)
{
    int64_t started_ms = now_ms();
    const GPtrArray *commands = result->part->commands;
    bool going = step_check_tools(run->repos, run->context, run->checkout, result->part, &result->problem);
    for (guint i = 0; going && i < commands->len; i++)
        going = run_command(run, commands->pdata[i], result);
    result->status = result->problem ? JOB_NO_STATUS : result->status;
    result->elapsed_ms = now_ms() - started_ms;
}

static bool run_parts(Repos *repos, Context *context, const Checkout *checkout, const GPtrArray *parts,
                      const RunOptions *options, GPtrArray *results, GError **error)
{
    json_auto_t *prepared = json_object();
    Run run = {repos, context, checkout, *options, prepared};
    if (!options->output_limit)
        run.options.output_limit = MAX(report_output_limit(context) / MAX(parts->len, 1), MIN_PART_OUTPUT);
    for (guint i = 0; i < parts->len; i++) {
        PartResult *result = part_results_add(results, parts->pdata[i]);
        run_part(&run, result);
        if (result->problem && !error_is(result->problem, ERROR_TOOL_MISSING)) {
            g_autoptr(GError) fatal = g_error_copy(result->problem);
            return fail_take(error, &fatal);
        }
        g_autofree char *lack = result->problem ? error_describe(result->problem) : NULL;
        if (lack)
            report_text(result->output, checkout->env, lack);
    }
    return true;
}

bool step_run(Repos *repos, Context *context, const Checkout *checkout, const GPtrArray *parts,
              const RunOptions *options, GPtrArray *results, GError **error)
{
    if (parts->len == 0)
        return true;
    changes_begin_step(repos, context, checkout);
    bool ran = run_parts(repos, context, checkout, parts, options, results, error);
    changes_end_step(repos, context, checkout);
    return ran;
}
