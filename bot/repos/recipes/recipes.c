#include "bot/repos/recipes/recipes.h"
#include "bot/repos/changes.h"

#include <inttypes.h>

#include "base/mask.h"
#include "bot/repos/recipes/report.h"
#include "bot/repos/recipes/services.h"
#include "bot/repos/recipes/setup.h"
#include "bot/repos/recipes/toolchains.h"
#include "bot/repos/state.h"
#include "bot/store/checkouts.h"
#include "bot/workspaces/lanes.h"
#include "workspace/protocol/guest_limits.h"

static void add_variables(json_t *env, json_t *variables)
{
    if (json_object_size(variables) > 0)
        json_object_update_new(env, mask_environment(variables));
}

json_t *recipe_variables(const Grant *grant)
{
    json_t *env = json_object();
    add_variables(env, grant->variables);
    return env;
}

static void name_env_files(Checkout *checkout, const Recipe *declared)
{
    json_auto_t *files = json_object();
    const char *key;
    json_t *written;
    json_object_foreach (declared->examples, key, written) {
        g_auto(GStrv) parts = g_strsplit(key, "=", 2);
        g_autofree char *path = parts[0] && parts[1] ? g_build_filename(checkout->directory, parts[1], NULL) : NULL;
        const char *given = path ? json_string_value(json_object_get(declared->env, parts[0])
                                                         ?: json_object_get(declared->dev_env, parts[0]))
                                 : NULL;
        if (given && !json_object_get(checkout->grant->variables, parts[0]))
            json_object_set_new(json_ensure_object(files, path), parts[0],
                                json_pack("{s:s, s:s}", "written", json_string_value(written), "given", given));
    }
    g_autofree char *text = json_object_size(files) > 0 ? json_format(files) : NULL;
    if (text)
        json_object_set_new(checkout->env, GUEST_ENV_FILES, json_text(text));
}

static bool supply(Repos *repos, Context *context, Checkout *checkout, const Steps *steps, bool announce,
                   GError **error)
{
    json_decref(checkout->env);
    checkout->env = json_deep_copy(steps->declared->env);
    add_variables(checkout->env, checkout->grant->variables);
    name_env_files(checkout, steps->declared);
    const ToolchainNeeds needs = {steps->declared, (const char *const *)steps->toolchains,
                                  (const char *const *)steps->venv_folders, .announce = announce};
    return toolchains_supply(repos, context, checkout, &needs, error);
}

/* Only the default branch decides on lanes. A spare's base has seen to them. */
static bool provide_lanes(Repos *repos, Context *context, Checkout *checkout, GError **error)
{
    g_clear_error(&checkout->lane_problem);
    return lanes_provide(repos->workspaces, context, checkout->grant->name, (const char *const *)checkout->steps->lanes,
                         json_get_text(checkout->env, GUEST_PATH_FIRST, ""), &checkout->lane_problem, error);
}

static bool are_equal(GStrv left, GStrv right)
{
    return g_strv_equal((const char *const *)left, (const char *const *)right);
}

static bool needs_the_same(const Steps *steps, const Steps *usual)
{
    return are_equal(steps->toolchains, usual->toolchains) && are_equal(steps->venv_folders, usual->venv_folders);
}

static bool is_marked(const Checkout *checkout)
{
    return g_strv_contains((const char *const *)checkout->toolchains->new_files, INNER_PROJECTS_MARK);
}

static bool mark_inner_projects(Repos *repos, Context *context, const Checkout *checkout, const Steps *steps,
                                GError **error)
{
    bool has_inner = false;
    for (guint i = 0; i < steps->projects->len; i++)
        has_inner |= !g_str_equal(((const Project *)steps->projects->pdata[i])->folder, ".");
    if (!has_inner || !context->thread || is_marked(checkout))
        return true;
    g_autofree char *path = g_build_filename(checkout->directory, INNER_PROJECTS_MARK, NULL);
    g_autoptr(GBytes) empty = g_bytes_new_static("", 0);
    return guest_write_file(repos->workspaces, context->workspace, path, empty, context->wait, error);
}

Steps *recipe_look(Repos *repos, Context *context, Checkout *checkout, GError **error)
{
    g_autoptr(Steps) steps = steps_look(repos, context, checkout, error);
    if (steps && !needs_the_same(steps, checkout->steps) &&
        !(mark_inner_projects(repos, context, checkout, steps, error) &&
          supply(repos, context, checkout, steps, false, error)))
        return NULL;
    return g_steal_pointer(&steps);
}

void recipe_supply_after_miss(Repos *repos, Context *context, Checkout *checkout)
{
    g_autofree char *before = g_strdup(json_get_text(checkout->env, GUEST_PATH_FIRST, ""));
    g_autoptr(Steps) steps = checkout->grant ? recipe_look(repos, context, checkout, NULL) : NULL;
    if (steps && !g_str_equal(before, json_get_text(checkout->env, GUEST_PATH_FIRST, "")))
        context_notice(context, "The toolchain of a new project is now there. Run the command again.");
}

/* Looking through the whole working tree would slow every command, so only its root counts here until it is marked. */
static bool supply_new_projects(Repos *repos, Context *context, Checkout *checkout, GError **error)
{
    if (!checkout->toolchains->new_files[0])
        return true;
    if (is_marked(checkout)) {
        /* A command must be able to mend a checkout that cannot be looked through. */
        steps_free(recipe_look(repos, context, checkout, NULL));
        return wait_check(context->wait, error);
    }
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_addv(builder, (const char **)checkout->declared->files);
    g_strv_builder_addv(builder, (const char **)checkout->toolchains->new_files);
    g_auto(GStrv) files = g_strv_builder_end(builder);
    g_autoptr(Steps) steps = steps_resolve(checkout->grant->recipe, checkout->declared, (const char *const *)files);
    return needs_the_same(steps, checkout->steps) || supply(repos, context, checkout, steps, false, error);
}

/* A step that ran into a limit has failed like any other: the person's own command should still run. */
static bool log_unless_fatal(Context *context, GError **cause, GString *log, GError **error)
{
    if (error_is(*cause, ERROR_WORKSPACE_LOST) || !wait_check(context->wait, NULL))
        return fail_take(error, cause);
    g_autofree char *description = error_describe(*cause);
    g_string_append(log, description);
    return true;
}

static bool set_up(Repos *repos, Context *context, Checkout *checkout, const Steps *steps, GError **error)
{
    int64_t started_ms = now_ms();
    g_autoptr(GError) cause = NULL;
    context_progress(context, "Setting up", checkout->grant->name);
    if (!setup_run(repos, context, checkout, steps, &cause)) {
        g_autoptr(GString) log = g_string_new(checkout->setup.output);
        if (!log_unless_fatal(context, &cause, log, error)) {
            context_notice(context, "Set-up did not finish. `!setup` runs it again.");
            return false;
        }
        g_free(checkout->setup.output);
        checkout->setup.output = g_strdup(log->str);
    }
    g_autofree char *duration = text_duration(MAX((now_ms() - started_ms + 500) / 1000, 1));
    if (checkout->setup.failed) {
        report_notice(context, "Set-up failed. `!setup` runs it again.", checkout->setup.output);
        report_how_to_propose(context, context->notices);
    } else {
        context_notice(context, "Set up %s in %s.", checkout->grant->name, duration);
    }
    return true;
}

/* A base keeps the record of its inputs even if it has nothing to install, for its copies to compare with. */
static bool set_up_anew(Repos *repos, Context *context, Checkout *checkout, GError **error)
{
    g_autoptr(Steps) steps = recipe_look(repos, context, checkout, error);
    if (!steps || !provide_lanes(repos, context, checkout, error))
        return false;
    report_notes(context, steps);
    return (steps->parts[STEP_SETUP]->len == 0 && context->workspace->owner != OWNER_BASE) ||
           set_up(repos, context, checkout, steps, error);
}

/* A checkout whose databases were only launched is ready after this. */
static bool start_services(Repos *repos, Context *context, Checkout *checkout, const Recipe *recipe, GError **error)
{
    bool were_launched = checkout->services_are_starting;
    checkout->services_are_starting = false;
    return services_start(repos, context, checkout, recipe, &checkout->services_problem, error) &&
           (!were_launched ||
            checkout_set_state(repos->store, context->workspace->id, checkout->grant->name, CHECKOUT_READY, error));
}

static bool supply_again(Repos *repos, Context *context, Checkout *checkout, const Steps *steps, GError **error)
{
    g_clear_error(&checkout->services_problem);
    return supply(repos, context, checkout, steps, true, error) && provide_lanes(repos, context, checkout, error) &&
           start_services(repos, context, checkout, steps->declared, error);
}

bool recipe_set_up_again(Repos *repos, Context *context, Checkout *checkout, const Steps *steps, GError **error)
{
    return supply_again(repos, context, checkout, steps, error) && setup_run(repos, context, checkout, steps, error);
}

bool recipe_update_setup(Repos *repos, Context *context, Checkout *checkout, const Steps *steps, GError **error)
{
    g_autofree char *why = NULL;
    if (checkout->setup.output)
        return true;
    if (!setup_find_change(repos, context, checkout, steps, &why, error))
        return false;
    if (!why)
        return true;
    context_notice(context, "Setting up again first: %s.", why);
    checkout->setup_was_outdated = true;
    bool done = supply_again(repos, context, checkout, steps, error) && set_up(repos, context, checkout, steps, error);
    context_progress(context, context->step, context->subject);
    return done;
}

/* In the background, so that a step that keeps its server in the foreground is slow but not lost. */
static GuestJob *run_start(Repos *repos, Context *context, const Checkout *checkout, const StepPart *part,
                           GError **error)
{
    context_progress(context, "Starting services", checkout->grant->name);
    g_auto(PartCommand) made = part_command(checkout, checkout->directory, part, part->commands->pdata[0]);
    made.command.background = true;
    g_auto(CommandResult) result = {0};
    if (!guest_run(repos->workspaces, context->workspace, &made.command, &result, context->wait, error))
        return NULL;
    return guest_job_read(repos->workspaces, context->workspace, result.job,
                          setting_number(repos->config, SETTING_start_wait_s), context->wait, error);
}

static bool start(Repos *repos, Context *context, Checkout *checkout, const StepPart *part, GError **error)
{
    g_autoptr(GError) cause = NULL;
    changes_begin_step(repos, context, checkout);
    g_autoptr(GuestJob) job = run_start(repos, context, checkout, part, &cause);
    changes_end_step(repos, context, checkout);
    g_autoptr(GString) log = g_string_new(NULL);
    if (!job && !log_unless_fatal(context, &cause, log, error))
        return false;
    const CommandResult result = {.status = job ? job->status : JOB_NO_STATUS, .output = job ? job->output : ""};
    if (job && result.status < 0) {
        context_notice(context,
                       "The start step has not returned, and goes on as job %" PRId64 ". It should leave its servers "
                       "in the background and exit.",
                       job->number);
    } else if (result.status == 0) {
        context_notice(context, "Ran the start step of %s.", checkout->grant->name);
    } else {
        report_command(log, checkout->env, &result, job != NULL);
        report_notice(context, "The start step failed.", log->str);
        report_how_to_propose(context, context->notices);
        checkout->start_failures = checkout->start_failures ?: json_object();
        json_object_set_new(checkout->start_failures, part->name, json_text(log->str));
    }
    return true;
}

bool recipe_await_services(Repos *repos, Context *context, Checkout *checkout, GError **error)
{
    return !checkout->services_are_starting ||
           start_services(repos, context, checkout, checkout->steps->declared, error);
}

bool recipe_prepare(Repos *repos, Context *context, Checkout *checkout, RecipeDue due, GError **error)
{
    Recipe *declared = checkout->declared;
    checkout->steps = steps_resolve(checkout->grant->recipe, declared, (const char *const *)declared->files);
    const Recipe *applied = checkout->steps->declared;
    const GPtrArray *parts = checkout->steps->parts[STEP_START];
    bool may_wait = due.awaits_later && !due.setup && parts->len == 0;
    checkout->services_are_starting = may_wait && due.start && applied->services->len > 0;
    if (!supply(repos, context, checkout, checkout->steps, due.advice || due.setup, error) ||
        !supply_new_projects(repos, context, checkout, error) ||
        ((due.setup || due.start) && !(may_wait ? services_launch(repos, context, checkout, applied, error)
                                                : start_services(repos, context, checkout, applied, error))) ||
        (due.setup && !set_up_anew(repos, context, checkout, error)))
        return false;
    if (due.setup && context->workspace->owner == OWNER_BASE)
        return services_stop(repos, context, checkout, applied, error);
    for (guint i = 0; due.start && i < parts->len; i++)
        if (!start(repos, context, checkout, parts->pdata[i], error))
            return false;
    return true;
}

bool recipe_check_supplied(const Checkout *checkout, GError **error)
{
    const GError *problem = checkout->toolchains->unmet ?: checkout->services_problem;
    g_autoptr(GError) copy = problem ? g_error_copy(problem) : NULL;
    return !copy || fail_take(error, &copy);
}
