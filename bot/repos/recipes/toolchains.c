#include "bot/repos/recipes/toolchains.h"

#include <string.h>

#include "base/versions.h"
#include "bot/repos/recipes/pins.h"
#include "bot/repos/recipes/toolchain_env.h"
#include "bot/repos/state.h"
#include "bot/workspaces/fetched.h"
#include "bot/workspaces/guest_script.h"
#include "workspace/protocol/layout.h"

enum { MAX_VENV_OUTPUT = 1000, MAX_RANGE_SHOWN = 80 };

typedef struct {
    Workspaces *workspaces;
    Context *context;
    bool announce;
    json_t *installation;
    GPtrArray *choices;
    json_t *packages;      /* the names of the system packages */
    char *packages_folder; /* where those that the machine lacks lie, or NULL */
    GError *packages_problem;
    char *venv;
} Supply;

static void supply_clear(Supply *supply)
{
    g_ptr_array_unref(supply->choices);
    json_decref(supply->installation);
    json_decref(supply->packages);
    g_free(supply->packages_folder);
    g_clear_error(&supply->packages_problem);
    g_free(supply->venv);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Supply, supply_clear)

static void add_package(Supply *supply, const char *name)
{
    /* A version or an architecture after the name is that of another system's package. */
    g_autofree char *bare = g_strndup(name, strcspn(name, "=:/"));
    if (system_package_is_name(bare) && !json_array_has_text(supply->packages, bare) &&
        json_array_size(supply->packages) < MAX_WANTED_TERMS)
        json_array_append_new(supply->packages, json_string(bare));
}

/* The distribution's PHP comes without the extensions that most projects take for granted, and that a fetched one has.
 */
static void add_php_extensions(Supply *supply)
{
    static const char *const usual[] = {"php-bcmath",  "php-curl", "php-intl", "php-mbstring",
                                        "php-sqlite3", "php-xml",  "php-zip"};
    const Choice *php = choices_find(supply->choices, "php");
    bool is_bare = php && json_array_size(php->ranges_to_fetch) == 0 && g_strcmp0(php->own.bin, "/usr/bin") == 0;
    for (size_t i = 0; is_bare && i < G_N_ELEMENTS(usual); i++)
        add_package(supply, usual[i]);
}

static void gather(Supply *supply, const ToolchainNeeds *needs)
{
    const Recipe *recipe = needs->recipe;
    for (guint i = 0; recipe && i < recipe->services->len; i++) {
        const RecipeService *service = recipe->services->pdata[i];
        choices_add(supply->choices, service->kind, service->version, service->origin.file);
    }
    for (const char *const *tool = needs->tools; tool && *tool; tool++)
        choices_add(supply->choices, *tool, "*", "");
    choices_complete(supply->choices);
    for (guint i = 0; recipe && i < recipe->packages->len; i++)
        add_package(supply, ((const RecipePackage *)recipe->packages->pdata[i])->name);
    for (guint i = 0; i < supply->choices->len; i++) {
        Choice *choice = supply->choices->pdata[i];
        choice_match(choice, json_object_get(supply->installation, "toolchains"));
        if (choice->kind->source == SOURCE_APT && !choice->own.tool)
            add_package(supply, choice->kind->tool);
    }
    if (json_array_has_text(supply->packages, "composer"))
        add_php_extensions(supply);
}

/* The wishes that need fetching, in `asking`, and then the system packages. */
static json_t *list_wanted(const Supply *supply, GPtrArray *asking)
{
    json_t *wanted = json_array();
    for (guint i = 0; i < supply->choices->len; i++) {
        Choice *choice = supply->choices->pdata[i];
        if (json_array_size(choice->ranges_to_fetch) == 0)
            continue;
        /* Where the machine has a stand-in, no new thread should wait for the same failure. */
        WantedToolchain one = {choice->kind->tool, choice->ranges_to_fetch, supply->announce && !choice->own.tool};
        json_array_append_new(wanted, wanted_toolchain_format(&one));
        g_ptr_array_add(asking, choice);
    }
    if (json_array_size(supply->packages) > 0)
        json_array_append_new(wanted, wanted_toolchain_format(&(WantedToolchain){TOOL_SYSTEM_PACKAGES, supply->packages,
                                                                                 supply->announce}));
    return wanted;
}

static ToolchainAnswer answer_at(const json_t *answers, guint index)
{
    ToolchainAnswer answer;
    return toolchain_answer_parse(json_array_get(answers, index), &answer, NULL) ? answer : (ToolchainAnswer){0};
}

/* Such as "Node 22, system packages". Empty if every answer is there. */
static char *name_missing(const json_t *answers, const GPtrArray *asking)
{
    GString *names = g_string_new(NULL);
    for (guint i = 0; i < json_array_size(answers); i++) {
        ToolchainAnswer answer = answer_at(answers, i);
        const Choice *choice = i < asking->len ? asking->pdata[i] : NULL;
        if (answer.name || answer.problem)
            continue;
        g_string_append_printf(names, "%s%s", names->len ? ", " : "", choice ? choice->kind->title : "system packages");
        if (choice && !version_range_is_any(choice->range))
            g_string_append_printf(names, " %.*s", MAX_RANGE_SHOWN, choice->range);
    }
    return g_string_free(names, FALSE);
}

static void take_answer(ToolchainAnswer answer, const GError *failure, char **folder, GError **problem)
{
    if (answer.name && !answer.empty)
        *folder = g_build_filename(WORKSPACE_TOOLCHAINS, answer.name, NULL);
    if (answer.problem)
        fail_from_json(problem, answer.problem);
    else if (!answer.name)
        *problem =
            failure ? g_error_copy(failure) : g_error_new(THIMBLE_ERROR, ERROR_FAILED, "the host gave no answer");
}

static bool fetch(Supply *supply, GError **error)
{
    Context *context = supply->context;
    g_autoptr(GPtrArray) asking = g_ptr_array_new();
    json_auto_t *wanted = list_wanted(supply, asking);
    if (json_array_size(wanted) == 0)
        return true;
    g_autoptr(GError) cause = NULL;
    json_auto_t *answers =
        workspace_use_toolchains(supply->workspaces, context->workspace, wanted, false, context->wait, &cause);
    g_autofree char *missing = name_missing(answers, asking);
    if (*missing) {
        context_progress(context, "Installing toolchains", missing);
        supply->announce = true;
        json_decref(answers);
        answers = workspace_use_toolchains(supply->workspaces, context->workspace, wanted, true, context->wait, &cause);
    }
    if (!answers && (error_is(cause, ERROR_WORKSPACE_LOST) || !wait_check(context->wait, NULL)))
        return fail_take(error, &cause);
    for (guint i = 0; i < asking->len; i++) {
        Choice *choice = asking->pdata[i];
        take_answer(answer_at(answers, i), cause, &choice->folder, &choice->problem);
        choice->version = g_strdup(answer_at(answers, i).version);
    }
    if (json_array_size(wanted) > asking->len)
        take_answer(answer_at(answers, asking->len), cause, &supply->packages_folder, &supply->packages_problem);
    return true;
}

static bool run_script(const Supply *supply, const char *script, const char *const *args, CommandResult *result,
                       GError **error)
{
    const Command command = {.script = script, .args = args, .output_limit = MAX_VENV_OUTPUT};
    const Context *context = supply->context;
    return guest_run_script(supply->workspaces, context->workspace, recipe_scripts, &command, result, context->wait,
                            error);
}

/* The machine's default Python has the home folder's ready one. */
static bool ensure_venv(Supply *supply, GError **error)
{
    Choice *python = choices_find(supply->choices, "python");
    g_autofree char *programs = python ? choice_programs(python) : NULL;
    if (!programs)
        return true;
    const Context *context = supply->context;
    g_autofree char *venv = g_strconcat(WORKSPACE_HOME "/.venv-", choice_version(python), NULL);
    g_autofree char *stamp = g_build_filename(venv, ".complete", NULL);
    json_auto_t *paths = json_pack("[s]", stamp);
    json_auto_t *missing = guest_missing(supply->workspaces, context->workspace, paths, context->wait, error);
    g_auto(CommandResult) made = {0};
    if (!missing ||
        (json_array_size(missing) > 0 &&
         !run_script(supply, "make_venv.sh", (const char *const[]){programs, venv, stamp, NULL}, &made, error)))
        return false;
    if (made.status == 0) {
        supply->venv = g_steal_pointer(&venv);
        return true;
    }
    g_autofree char *output = text_one_line(made.output, MAX_VENV_OUTPUT);
    g_clear_error(&python->problem);
    fail(&python->problem, ERROR_TOOL_MISSING, "Python %s could not make a virtual environment: %s",
         choice_version(python), output);
    g_clear_pointer(&python->folder, g_free);
    g_clear_pointer(&python->version, g_free);
    python->own = (Toolchain){0};
    return true;
}

/* The machine may have got the program since the installer looked. If any version will do, so does that. */
static bool accept_unrecorded(const Supply *supply, Choice *choice, GError **error)
{
    if (!choice->problem || !version_range_is_any(choice->range))
        return true;
    g_auto(CommandResult) found = {0};
    if (!run_script(supply, "has_program.sh", (const char *const[]){choice->kind->program, NULL}, &found, error))
        return false;
    if (found.status == 0)
        g_clear_error(&choice->problem);
    return true;
}

static char *describe_choice(const Choice *choice)
{
    const char *who = *choice->source ? choice->source : "the repository";
    if (version_range_is_any(choice->range))
        return g_strdup_printf("%s needs %s", who, choice->kind->title);
    g_autofree char *range = text_one_line(choice->range, MAX_RANGE_SHOWN);
    return g_strdup_printf("%s asks for %s `%s`", who, choice->kind->title, range);
}

static char *list_own(const Supply *supply, const ToolchainKind *kind)
{
    GString *list = g_string_new(NULL);
    const json_t *toolchains = json_object_get(supply->installation, "toolchains");
    Toolchain own;
    for (size_t i = 0; i < json_array_size(toolchains); i++)
        if (toolchain_parse(json_array_get(toolchains, i), &own, NULL) && g_str_equal(own.tool, kind->program))
            g_string_append_printf(list, "%s%s", list->len ? ", " : "", own.version);
    return g_string_free(list->len ? list : g_string_append(list, "none"), FALSE);
}

static void announce_problem(const Supply *supply, const GError *problem)
{
    g_autofree char *description = error_describe(problem);
    if (supply->announce)
        context_notice(supply->context, "%s", description);
}

static ChosenToolchain *conclude(const Supply *supply, Choice *choice)
{
    const char *version = choice_version(choice);
    ChosenToolchain *chosen = g_new(ChosenToolchain, 1);
    *chosen = (ChosenToolchain){g_strdup(choice->kind->tool), g_strdup(choice->range), g_strdup(choice->source),
                                g_strdup(version ?: ""), .fetched = choice->folder != NULL};
    g_autofree char *asked = describe_choice(choice);
    if (!version && choice->problem) {
        chosen->problem = g_steal_pointer(&choice->problem);
        g_autofree char *own = list_own(supply, choice->kind);
        fail_prefix(&chosen->problem, "%s, and the machine has %s", asked, own);
        announce_problem(supply, chosen->problem);
    } else if (supply->announce && version && !version_satisfies(version, choice->range)) {
        context_notice(supply->context, "%s, which cannot be had here. Using %s in its place.", asked, version);
    }
    return chosen;
}

static void conclude_packages(Supply *supply, Toolchains *toolchains)
{
    if (!supply->packages_problem)
        return;
    g_autoptr(GString) names = g_string_new(NULL);
    for (size_t i = 0; i < json_array_size(supply->packages); i++)
        g_string_append_printf(names, " %s", json_string_value(json_array_get(supply->packages, i)));
    toolchains->packages_problem = g_steal_pointer(&supply->packages_problem);
    fail_prefix(&toolchains->packages_problem, "some system packages that the repository needs are missing");
    fail_next_step(&toolchains->packages_problem,
                   "The operator can run `apt-get install --no-install-recommends%s` as root, with this system's names "
                   "where they differ.",
                   names->str);
    announce_problem(supply, toolchains->packages_problem);
}

static void chosen_free(void *data)
{
    ChosenToolchain *chosen = data;
    g_free(chosen->tool);
    g_free(chosen->range);
    g_free(chosen->source);
    g_free(chosen->version);
    g_clear_error(&chosen->problem);
    g_free(chosen);
}

void toolchains_free(Toolchains *toolchains)
{
    if (!toolchains)
        return;
    g_ptr_array_unref(toolchains->chosen);
    g_clear_error(&toolchains->packages_problem);
    g_strfreev(toolchains->new_files);
    g_free(toolchains);
}

static Toolchains *conclude_all(Supply *supply)
{
    Toolchains *toolchains = g_new0(Toolchains, 1);
    toolchains->chosen = g_ptr_array_new_with_free_func(chosen_free);
    for (guint i = 0; i < supply->choices->len; i++) {
        ChosenToolchain *chosen = conclude(supply, supply->choices->pdata[i]);
        g_ptr_array_add(toolchains->chosen, chosen);
        toolchains->unmet = toolchains->unmet ?: chosen->problem;
    }
    conclude_packages(supply, toolchains);
    return toolchains;
}

bool toolchains_supply(Repos *repos, Context *context, Checkout *checkout, const ToolchainNeeds *needs, GError **error)
{
    g_auto(Supply) supply = {repos->workspaces, context,
                             needs->announce,   workspace_installation(repos->workspaces, context->workspace),
                             choices_new(),     .packages = json_array()};
    g_autoptr(GPtrArray) new_files = g_ptr_array_new_null_terminated(1, NULL, TRUE);
    if (!pins_add_choices(repos, context, checkout, needs->recipe, supply.choices, new_files, error))
        return false;
    gather(&supply, needs);
    if (!fetch(&supply, error) || !ensure_venv(&supply, error))
        return false;
    for (guint i = 0; i < supply.choices->len; i++)
        if (!accept_unrecorded(&supply, supply.choices->pdata[i], error))
            return false;
    const ToolchainPlan plan = {supply.choices, checkout->directory, needs->python_projects, supply.venv,
                                supply.packages_folder};
    toolchain_env_apply(&plan, checkout->env);
    toolchains_free(checkout->toolchains);
    checkout->toolchains = conclude_all(&supply);
    checkout->toolchains->new_files = g_strdupv((char **)new_files->pdata);
    return true;
}
