#include "bot/repos/recipes/steps.h"

#include <string.h>

#include "base/error.h"
#include "base/json.h"
#include "base/mask.h"
#include "base/text.h"
#include "bot/repos/recipes/projects.h"
#include "bot/repos/recipes/report.h"
#include "bot/repos/state.h"
#include "bot/workspaces/guest_script.h"
#include "workspace/protocol/guest_limits.h"

enum { MAX_PARTS = 24, PROBE_TIMEOUT_S = 60, MIN_PART_OUTPUT = 1000, FATAL_STATUS = 128, MAX_REASON = 500 };

static const char *const step_names[] = {"setup", "start", "check", "dev"};

typedef struct {
    Repos *repos;
    Context *context;
    const Checkout *checkout;
    const char *directory;
    Step step;
    GPtrArray *parts;
} Resolution;

static void part_free(void *data)
{
    StepPart *part = data;
    g_free(part->directory);
    g_free(part->script);
    g_strfreev(part->args);
    g_free(part->title);
    g_free(part);
}

static StepPart *add_part(Resolution *resolution, const char *folder, const char *script, const char *title)
{
    g_autofree char *shown = mask_variables(resolution->checkout->grant->variables, title);
    StepPart *part = g_new(StepPart, 1);
    *part =
        (StepPart){.directory = g_canonicalize_filename(folder, resolution->directory),
                   .script = g_strdup(script),
                   .title = g_str_equal(folder, ".") ? g_strdup(shown) : g_strdup_printf("cd %s && %s", folder, shown)};
    g_ptr_array_add(resolution->parts, part);
    return part;
}

static const char *script_named(const char *name)
{
    return embedded_find(recipe_scripts, name)->data;
}

static bool fail_unreadable(const Resolution *resolution, const CommandResult *result, GError **error)
{
    g_autofree char *output = text_one_line(result->output, MAX_REASON);
    return fail(error, ERROR_FAILED,
                "looking for the %s step of %s ended with status %d. %s" NEXT_STEP
                "Check with `git status` that the checkout is whole, then try again.",
                step_names[resolution->step], resolution->checkout->grant->name, result->status, output);
}

/* A script that is killed gives no answer. Looks at the checkout itself even when a copy is to be served, since a copy
 * need not be a repository. */
static bool probe(const Resolution *resolution, const char *folder, const char *script, const char *const *args,
                  CommandResult *result, GError **error)
{
    Context *context = resolution->context;
    g_autofree char *directory = g_canonicalize_filename(folder, resolution->checkout->directory);
    json_auto_t *env =
        json_pack("{s:O*}", GUEST_PATH_FIRST, json_object_get(resolution->checkout->env, GUEST_PATH_FIRST));
    const Command command = {.script = script,
                             .args = args,
                             .directory = directory,
                             .env = env,
                             .timeout_s = PROBE_TIMEOUT_S,
                             .output_limit = GUEST_MAX_OUTPUT_LIMIT};
    if (!guest_run(resolution->repos->workspaces, context->workspace, &command, result, context->wait, error))
        return false;
    return result->status <= FATAL_STATUS || fail_unreadable(resolution, result, error);
}

static bool test(const Resolution *resolution, const char *folder, const char *script, const char *argument,
                 bool *holds, GError **error)
{
    g_auto(CommandResult) result = {0};
    bool ran = probe(resolution, folder, script, (const char *const[]){argument, NULL}, &result, error);
    *holds = result.status == 0;
    return ran;
}

static bool add_recipe_file(Resolution *resolution, GError **error)
{
    const Checkout *checkout = resolution->checkout;
    if (!checkout->default_branch)
        return true;
    g_autofree char *file = g_strconcat(".thimble/", step_names[resolution->step], NULL);
    g_autofree char *ref = g_strconcat("refs/remotes/origin/", checkout->default_branch, NULL);
    g_autofree char *object = g_strconcat(ref, ":", file, NULL);
    g_auto(CommandResult) found = {0};
    if (!probe(resolution, ".", script_named("has_object.sh"), (const char *const[]){object, NULL}, &found, error))
        return false;
    if (found.status == 0)
        add_part(resolution, ".", script_named("run_recipe_file.sh"), file)->args =
            g_strdupv((char *[]){checkout->directory, ref, file, NULL});
    return found.status <= 1 || fail_unreadable(resolution, &found, error);
}

static void add_patterns(GStrvBuilder *patterns, const char *const *names)
{
    for (; *names; names++) {
        g_autofree char *pattern = g_strconcat(":(glob)**/", *names, NULL);
        g_strv_builder_add(patterns, pattern);
    }
}

static void add_project_patterns(GStrvBuilder *patterns)
{
    for (size_t i = 0; i < ecosystem_count; i++) {
        add_patterns(patterns, ecosystems[i].markers);
        add_patterns(patterns, ecosystems[i].locks);
    }
}

void recipe_add_setup_inputs(GStrvBuilder *pathspecs)
{
    static const char *const others[] = {".thimble/**",     ".gitmodules",
                                         ".nvmrc",          ".node-version",
                                         ".python-version", ".npmrc",
                                         ".yarnrc*",        "pnpm-workspace.yaml",
                                         "patches/**",      "*requirements*.txt",
                                         "requirements/**", "constraints*.txt",
                                         "setup.cfg",       "go.work*",
                                         "rust-toolchain*", NULL};
    add_project_patterns(pathspecs);
    add_patterns(pathspecs, others);
}

static GPtrArray *list_projects(const Resolution *resolution, GError **error)
{
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    add_project_patterns(builder);
    g_auto(GStrv) patterns = g_strv_builder_end(builder);
    g_auto(CommandResult) result = {0};
    if (!probe(resolution, ".", script_named("list_project_files.sh"), (const char *const *)patterns, &result, error))
        return NULL;
    if (result.status != 0)
        return or_null(fail_unreadable(resolution, &result, error));
    g_auto(GStrv) paths = g_strsplit(result.output, "\n", -1);
    return projects_find((const char *const *)paths);
}

static const EcosystemChoice *choices_for(const Ecosystem *ecosystem, Step step)
{
    return step == STEP_SETUP ? ecosystem->setup : step == STEP_CHECK ? ecosystem->check : ecosystem->dev;
}

static bool add_project(Resolution *resolution, const Project *project, GError **error)
{
    const Ecosystem *ecosystem = project->ecosystem;
    for (const EcosystemChoice *choice = choices_for(ecosystem, resolution->step); choice->command; choice++) {
        bool applies = true;
        bool installed;
        if (choice->when && !test(resolution, project->folder, choice->when, NULL, &applies, error))
            return false;
        if (!applies)
            continue;
        if (!test(resolution, ".", script_named("has_program.sh"), ecosystem->program, &installed, error))
            return false;
        StepPart *part = add_part(resolution, project->folder, choice->command, choice->command);
        part->missing = installed ? NULL : ecosystem->program;
        break;
    }
    return true;
}

static bool add_detected(Resolution *resolution, GError **error)
{
    g_autoptr(GPtrArray) projects = list_projects(resolution, error);
    if (!projects)
        return false;
    g_autoptr(GHashTable) covered = g_hash_table_new(NULL, NULL);
    guint most = resolution->step == STEP_DEV ? 1 : MAX_PARTS + 1;
    for (guint i = 0; i < projects->len && resolution->parts->len < most; i++) {
        Project *project = projects->pdata[i];
        /* A package is tested or served by itself only if its workspace has no command for all of them. */
        if (project->owner && (resolution->step == STEP_SETUP || g_hash_table_contains(covered, project->owner)))
            continue;
        guint before = resolution->parts->len;
        if (!add_project(resolution, project, error))
            return false;
        if (resolution->parts->len > before)
            g_hash_table_add(covered, project);
    }
    if (resolution->parts->len > MAX_PARTS) {
        g_ptr_array_set_size(resolution->parts, MAX_PARTS);
        context_notice(resolution->context, "Only the first %d projects are covered. Add .thimble/%s to choose.",
                       MAX_PARTS, step_names[resolution->step]);
    }
    return true;
}

GPtrArray *step_resolve(Repos *repos, Context *context, const Checkout *checkout, const char *directory, Step step,
                        GError **error)
{
    g_autoptr(GPtrArray) parts = g_ptr_array_new_with_free_func(part_free);
    if (!checkout->grant)
        return g_steal_pointer(&parts);
    Resolution resolution = {repos, context, checkout, directory, step, parts};
    const char *override = json_get_text(checkout->grant->recipe, step_names[step], NULL);
    if (override)
        add_part(&resolution, ".", override, override);
    else if (!add_recipe_file(&resolution, error))
        return NULL;
    if (parts->len == 0 && step != STEP_START && !add_detected(&resolution, error))
        return NULL;
    return g_steal_pointer(&parts);
}

bool step_fail_absent(Repos *repos, Context *context, const Checkout *checkout, Step step, GError **error)
{
    if (!checkout->grant) {
        /* Its refusal lists the choices. */
        g_autofree char *usual = grant_default_repo(repos->config, context->agent, context_channel(context), error);
        return usual && fail(error, ERROR_REPO_NOT_CHOSEN, "no repository is open in this thread");
    }
    const char *name = step_names[step];
    return fail(error, ERROR_NOT_CONFIGURED,
                "%s has no %s step, and its files imply none" NEXT_STEP
                "Run the command yourself. To keep it, merge it as .thimble/%s into the default branch, or "
                "ask an admin for `thimble repo recipe %s %s COMMAND`.",
                checkout->grant->name, name, name, checkout->grant->name, name);
}

bool step_check_tools(const StepPart *part, GError **error)
{
    if (!part->missing)
        return true;
    return fail(error, ERROR_TOOL_MISSING, "`%s` needs %s, which the workspace does not have" NEXT_STEP "%s",
                part->title, part->missing, REPORT_HOW_TO_ADD_TOOL);
}

static bool run_part(Repos *repos, Context *context, const Checkout *checkout, const StepPart *part,
                     size_t output_limit, GString *log, bool *failed, GError **error)
{
    g_autoptr(GError) lack = NULL;
    if (!step_check_tools(part, &lack)) {
        g_autofree char *description = error_describe(lack);
        g_string_append_printf(log, "%s\n", description);
        *failed = true;
        return true;
    }
    g_autofree char *heading = g_strconcat("$ ", part->title, NULL);
    report_text(log, checkout->env, heading);
    const Command command = {.script = part->script,
                             .args = (const char *const *)part->args,
                             .directory = part->directory,
                             .env = checkout->env,
                             .output_limit = output_limit,
                             .title = part->title};
    g_auto(CommandResult) result = {0};
    bool ran = guest_run(repos->workspaces, context->workspace, &command, &result, context->wait, error);
    report_command(log, checkout->env, &result, ran);
    *failed |= result.status != 0;
    return ran;
}

bool step_run(Repos *repos, Context *context, const Checkout *checkout, const GPtrArray *parts, GString *log,
              bool *failed, GError **error)
{
    for (guint i = 0; i < parts->len; i++) {
        size_t share = MAX(report_output_limit(context) / parts->len, MIN_PART_OUTPUT);
        if (!run_part(repos, context, checkout, parts->pdata[i], share, log, failed, error))
            return false;
    }
    return true;
}
