#include "declared/declared.h"

#include "declared/application.h"
#include "declared/assemble.h"
#include "declared/devcontainer.h"
#include "declared/gitlab/files.h"
#include "declared/gitlab/pipelines.h"
#include "declared/pins.h"
#include "declared/services.h"
#include "declared/targets.h"
#include "declared/workflows.h"

/* The plan of the first of those targets that the root's Makefile or justfile has, or NULL. */
static Plan *plan_target(Reader *reader, const char *const *names)
{
    static const char *const runners[] = {"make", "just"};
    for (; *names; names++)
        for (size_t i = 0; i < G_N_ELEMENTS(runners); i++) {
            Place place = {0};
            g_autofree char *body = target_body(reader, runners[i], ".", *names, &place);
            if (!body)
                continue;
            g_autofree char *command = g_strjoin(" ", runners[i], *names, NULL);
            Plan *plan = plan_new(reader, command, place);
            plan_add_script(plan, &(Script){command, ".", .place = place});
            return plan;
        }
    return NULL;
}

#define NAMES(...) ((const char *const[]){__VA_ARGS__, NULL})

/* Where CI has checks, it has also said which linters count. */
static void add_target_checks(Reader *reader)
{
    const char *const *const targets[] = {NAMES("test", "tests", "check"), NAMES("lint"),
                                          NAMES("typecheck", "type-check", "mypy")};
    g_autoptr(GPtrArray) plans = g_ptr_array_new_with_free_func((GDestroyNotify)plan_free);
    for (size_t i = 0; i < (reader->recipe->checks->len > 0 ? 1 : G_N_ELEMENTS(targets)); i++) {
        Plan *plan = plan_target(reader, targets[i]);
        if (plan)
            g_ptr_array_add(plans, plan);
    }
    assemble_checks(reader, plans, true);
}

/* `make install` is left alone: it most often installs the program on the machine. */
static void add_target_setup(Reader *reader)
{
    g_autoptr(Plan) plan =
        plan_target(reader, NAMES("setup", "deps", "bootstrap", "install-dev", "dev-install", "install-deps"));
    if (plan)
        assemble_setup(reader, plan, reader->recipe->setup, RANK_CHECKS);
}

static void add_target_server(Reader *reader)
{
    g_autoptr(Plan) plan = plan_target(reader, NAMES("dev", "serve", "server", "runserver"));
    const Planned *planned = plan && plan->commands->len == 1 ? plan->commands->pdata[0] : NULL;
    g_autofree char *body =
        planned ? target_body(reader, *plan->name == 'm' ? "make" : "just", ".", strchr(plan->name, ' ') + 1, NULL)
                : NULL;
    /* `make dev` as often installs the tools for development. */
    if (body && !MATCHES(body, "\\b(install|sync|docker)\\b"))
        g_ptr_array_add(reader->recipe->dev, recipe_command_copy(planned->command));
}

/* What a repository says about working on it counts where CI does not say how its tests are run. */
static void add_local_declarations(Reader *reader)
{
    Recipe *recipe = reader->recipe;
    devcontainer_read(reader);
    if (recipe->services->len == 0) {
        g_free(compose_add_services(reader, ".", NULL, NULL, recipe->services, recipe->env));
        services_localize(recipe->services, recipe->env);
    }
    if (recipe->setup->len == 0)
        add_target_setup(reader);
    add_target_checks(reader);
}

static int tests_first(const void *one, const void *other)
{
    return (int)(*(RecipeCheck *const *)one)->kind - (int)(*(RecipeCheck *const *)other)->kind;
}

static void add_workflow_checks(Reader *reader)
{
    g_autoptr(GPtrArray) plans = g_ptr_array_new_with_free_func((GDestroyNotify)plan_free);
    g_autoptr(Plan) agent_setup = workflows_read(reader, plans);
    assemble_checks(reader, plans, false);
    if (agent_setup)
        assemble_setup(reader, agent_setup, reader->recipe->setup, RANK_CHECKS);
}

static void add_pipeline_checks(Reader *reader, const char *ci_path)
{
    g_autoptr(GPtrArray) plans = g_ptr_array_new_with_free_func((GDestroyNotify)plan_free);
    gitlab_pipelines_read(reader, ci_path, plans);
    assemble_checks(reader, plans, false);
}

/* The forge's own CI comes first. Another's files count only if that gives no tests. */
static bool add_ci_checks(Reader *reader, const char *ci_path)
{
    if (ci_path)
        add_pipeline_checks(reader, ci_path);
    if (!recipe_has_check(reader->recipe, CHECK_TEST))
        add_workflow_checks(reader);
    if (!ci_path && !recipe_has_check(reader->recipe, CHECK_TEST))
        add_pipeline_checks(reader, GITLAB_CI_FILE);
    return recipe_has_check(reader->recipe, CHECK_TEST);
}

Recipe *declared_read(const RepoFiles *files, const char *ci_path)
{
    g_auto(Reader) reader = {0};
    reader_init(&reader, files);
    Recipe *recipe = reader.recipe;
    pins_read(&reader);
    bool ci_has_tests = add_ci_checks(&reader, ci_path);
    if (!ci_has_tests)
        add_local_declarations(&reader);
    /* A team's own set-up sees to the application's settings, which variables would outrank. */
    if (!reader_has(&reader, ".thimble", "setup"))
        application_read(&reader, ci_has_tests);
    add_target_server(&reader);
    g_ptr_array_sort(recipe->checks, tests_first);
    wishes_settle(reader.wishes, recipe);
    if (reader.budget <= 0)
        note_add(recipe->notes, (Place){".", 0}, "", "its declarations are too large to be read to the end", false);
    return recipe_ref(recipe);
}
