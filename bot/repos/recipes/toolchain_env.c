#include "bot/repos/recipes/toolchain_env.h"

#include <string.h>

#include "base/json.h"
#include "base/text.h"
#include "base/versions.h"
#include "workspace/protocol/guest_limits.h"
#include "workspace/protocol/layout.h"
#include "workspace/protocol/toolchain_messages.h"

#define READY_VENV WORKSPACE_HOME "/.venv"
#define BEYOND_ANY_RELEASE "9999"

/* Each of these makes `.venv` in its project, from the Python that PATH finds, whatever its own settings say. */
static const char *const project_variables[] = {
    "POETRY_VIRTUALENVS_CREATE", "POETRY_VIRTUALENVS_IN_PROJECT", "POETRY_VIRTUALENVS_PREFER_ACTIVE_PYTHON",
    "PIPENV_VENV_IN_PROJECT",    "PIPENV_IGNORE_VIRTUALENVS",
};

/* "@" is the folder of the system packages. An empty entry stands for the program's own default. */
static const char *const package_variables[][2] = {
    {"LD_LIBRARY_PATH", "@/thimble/lib:@/usr/lib"},
    {"LIBRARY_PATH", "@/thimble/lib:@/usr/lib"},
    {"CPATH", "@/usr/include:@/thimble/include"},
    {"PKG_CONFIG_PATH", "@/thimble/lib/pkgconfig:@/usr/lib/pkgconfig:@/usr/share/pkgconfig"},
    {"CMAKE_PREFIX_PATH", "@/usr"},
    {"XDG_DATA_DIRS", "/usr/local/share:/usr/share:@/usr/share"},
    {"PERL5LIB", "@/usr/share/perl5"},
    {"PHP_INI_SCAN_DIR", ":@/thimble/php"},
};

/* Where a language's own installer puts programs. */
static const char *const user_programs[][2] = {{"go", WORKSPACE_HOME "/go/bin"},
                                               {"rust", WORKSPACE_HOME "/.cargo/bin"}};

static void add_folder(GString *path, const char *folder, const char *below)
{
    if (folder && !strchr(folder, ':'))
        g_string_append_printf(path, "%s%s%s", path->len ? ":" : "", folder, below);
}

char *choice_programs(const Choice *choice)
{
    if (choice->folder)
        return g_build_filename(choice->folder, TOOLCHAIN_PROGRAMS, NULL);
    /* Debian keeps PostgreSQL's server off PATH. */
    return choice->own_is_default && !g_str_equal(choice->kind->tool, "postgres") ? NULL : g_strdup(choice->own.bin);
}

/* The launcher's own choice goes by the lock file, which knows better than a mere minimum that it meets. */
static void name_launcher_version(const Choice *choice, json_t *env)
{
    const ToolchainKind *kind = choice->kind;
    if (!kind->usual ||
        (version_satisfies(BEYOND_ANY_RELEASE, choice->range) && version_satisfies(kind->usual, choice->range)))
        return;
    g_autofree char *tool = g_ascii_strup(kind->tool, -1);
    g_autofree char *name = g_strconcat("THIMBLE_", tool, "_VERSION", NULL);
    json_object_set_new(env, name, json_text(choice->range));
}

/* Ruby's own folder for gems is read-only. */
static void keep_gems_at_home(const Choice *choice, json_t *env, GString *path)
{
    g_autofree char *gems =
        g_strconcat(WORKSPACE_HOME "/.local/share/gems/", choice_version(choice) ?: "default", NULL);
    json_object_set_new(env, "GEM_HOME", json_text(gems));
    add_folder(path, gems, "/bin");
}

static void apply_choice(const Choice *choice, json_t *env, GString *path)
{
    const ToolchainKind *kind = choice->kind;
    g_autofree char *programs = choice_programs(choice);
    add_folder(path, programs, "");
    if (choice->folder && kind->home_variable) {
        g_autofree char *home = g_build_filename(choice->folder, kind->home, NULL);
        json_object_set_new(env, kind->home_variable, json_text(home));
    } else if (programs && !choice->folder) {
        json_object_update(env, choice->own.env);
    }
    if (kind->source == SOURCE_LAUNCHER)
        name_launcher_version(choice, env);
    if (g_str_equal(kind->tool, "ruby"))
        keep_gems_at_home(choice, env, path);
    for (size_t i = 0; i < G_N_ELEMENTS(user_programs); i++)
        if (g_str_equal(kind->tool, user_programs[i][0]))
            add_folder(path, user_programs[i][1], "");
}

static void apply_python(const ToolchainPlan *plan, json_t *env, GString *path)
{
    /* uv reads .python-version itself, and would refuse a release that stands in for that one. */
    const Choice *python = choices_find(plan->choices, "python");
    if (python && version_is_release(choice_version(python) ?: "") &&
        !version_satisfies(choice_version(python), python->range))
        json_object_set_new(env, "UV_PYTHON", json_text(choice_version(python)));
    bool has_projects = plan->python_projects && *plan->python_projects;
    if (!has_projects) {
        if (plan->venv || choices_find(plan->choices, "uv") || choices_find(plan->choices, "poetry"))
            json_object_set_new(env, "VIRTUAL_ENV", json_text(plan->venv ?: READY_VENV));
        return;
    }
    add_folder(path, WORKSPACE_HOME "/" HOME_PROJECT_PYTHON, "");
    for (const char *const *project = plan->python_projects; *project; project++) {
        g_autofree char *folder = g_canonicalize_filename(*project, plan->checkout);
        add_folder(path, folder, "/.venv/bin");
    }
    for (size_t i = 0; i < G_N_ELEMENTS(project_variables); i++)
        json_object_set_new(env, project_variables[i], json_string("1"));
}

static void apply_system_packages(const char *folder, json_t *env, GString *path)
{
    add_folder(path, folder, "/usr/bin");
    add_folder(path, folder, "/usr/sbin");
    for (size_t i = 0; i < G_N_ELEMENTS(package_variables); i++) {
        g_autoptr(GString) value = g_string_new(package_variables[i][1]);
        text_replace(value, "@", folder);
        json_object_set_new(env, package_variables[i][0], json_text(value->str));
    }
}

/* They are built for the distribution's PHP, and no other can load them. */
static void enable_php_extensions(const ToolchainPlan *plan, json_t *env)
{
    const Choice *php = choices_find(plan->choices, "php");
    if (php && (php->folder || g_strcmp0(php->own.bin, "/usr/bin") != 0))
        return;
    json_object_set_new(
        env, "PHP_INI_SCAN_DIR",
        json_sprintf(":%s/thimble/php:%s/thimble/php-extensions", plan->system_packages, plan->system_packages));
}

void toolchain_env_apply(const ToolchainPlan *plan, json_t *env)
{
    g_autoptr(GString) path = g_string_new(NULL);
    g_autoptr(GString) tools = g_string_new(NULL);
    /* The fetched ones first: a folder of the machine's may be /usr/bin, which has other versions of them. */
    for (int fetched = 1; fetched >= 0; fetched--)
        for (guint i = 0; i < plan->choices->len; i++)
            if ((((Choice *)plan->choices->pdata[i])->folder != NULL) == fetched)
                apply_choice(plan->choices->pdata[i], env, tools);
    if (plan->system_packages) {
        apply_system_packages(plan->system_packages, env, tools);
        enable_php_extensions(plan, env);
    }
    apply_python(plan, env, path);
    /* No python3 or pip in those folders may hide the virtual environment's. */
    if (tools->len > 0) {
        add_folder(path, plan->venv ?: READY_VENV, "/bin:");
        g_string_append(path, tools->str);
    }
    if (path->len > 0)
        json_object_set_new(env, GUEST_PATH_FIRST, json_text(path->str));
    else
        json_object_del(env, GUEST_PATH_FIRST);
}
