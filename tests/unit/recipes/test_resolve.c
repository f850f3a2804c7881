#include <string.h>

#include "base/json.h"
#include "bot/repos/recipes/resolve.h"

#define NODE "package.json={\"scripts\": {\"test\": \"t\", \"dev\": \"d\"}}"
#define PHP "composer.json={\"require-dev\": {\"phpunit/phpunit\": \"*\"}}", "phpunit.xml", "src/a.php"
#define BROWSER "package.json={\"scripts\": {\"test\": \"npx playwright test\"}}"
#define GATHERER "package.json={\"scripts\": {\"test\": \"npm test --workspaces\"}}"
#define PYTEST "python -m pytest"

typedef struct {
    const char *family, *folder, *text;
} Declared;

/* A file is "PATH" or "PATH=CONTENT". The parts' commands are joined by "; ", and a fallback is in brackets. */
typedef struct {
    const char *name, *files[6];
    Declared declared;
    const char *override;
    RecipeStep step;
    const char *parts, *untested;
} Row;

static const Row rows[] = {
    {"override-first", {NODE, ".thimble/check"}, .override = "mine", STEP_CHECK, "mine", ""},
    {"then-the-script", {NODE, ".thimble/check"}, {"node", ".", "ci"}, .step = STEP_CHECK, ".thimble/check", ""},
    {"then-the-declaration", {NODE}, {"node", ".", "ci"}, .step = STEP_CHECK, "ci", ""},
    {"then-a-guess", {NODE}, .step = STEP_CHECK, "npm test", ""},
    {"other-language-is-guessed", {NODE, PHP}, {"node", ".", "ci"}, .step = STEP_CHECK, "ci; vendor/bin/phpunit", ""},
    {"a-script-tests-a-lone-project", {NODE}, {"", ".", "./ci"}, .step = STEP_CHECK, "./ci", ""},
    {"but-not-two", {NODE, PHP}, {"", ".", "./ci"}, .step = STEP_CHECK, "./ci; vendor/bin/phpunit; npm test", ""},
    {"named-folder-is-covered", {"web/" NODE}, {"node", ".", "npm -C web t"}, .step = STEP_CHECK, "npm -C web t", ""},
    {"sibling-is-not",
     {"a/" NODE, "b/" NODE},
     {"node", "a", "ci"},
     .step = STEP_CHECK,
     "cd a && ci; cd b && npm test",
     ""},
    {"bare-workspace-leaves-tests-to-ci",
     {"pyproject.toml=[tool.uv.workspace]", "uv.lock", "api/pyproject.toml", "api/test_a.py"},
     {"python", "api", "ci"},
     .step = STEP_CHECK,
     "cd api && ci",
     ""},
    {"root-package-keeps-its-tests",
     {"pyproject.toml=[project]", "uv.lock", "api/pyproject.toml", "test_a.py"},
     {"python", "api", "ci"},
     .step = STEP_CHECK,
     "cd api && ci; uv run --frozen --with pytest pytest",
     ""},
    {"workspace-gathers-tests", {GATHERER, "a/" NODE, "b/" NODE}, .step = STEP_CHECK, "npm test", ""},
    {"browser-tests-beside-ci-are-not-guessed",
     {GATHERER, "lib/" NODE, "web/" BROWSER, "go.mod"},
     {"go", ".", "ci"},
     .step = STEP_CHECK,
     "ci; cd lib && npm test",
     "web"},
    {"browser-tests-without-ci-are", {BROWSER}, .step = STEP_CHECK, "npm test", ""},
    {"no-tests", {"api/requirements.txt", "web/" NODE, "mix.exs"}, .step = STEP_CHECK, "cd web && npm test", "api ."},
    {"npm-init-is-no-check",
     {"package.json={\"scripts\": {\"test\": \"echo no test specified\"}}"},
     .step = STEP_CHECK,
     "",
     "."},
    {"nor-is-a-placeholder",
     {"package.json={\"scripts\": {\"test\": \"echo No tests yet\"}}"},
     .step = STEP_CHECK,
     "",
     "."},
    {"rust-server", {"Cargo.toml=[dependencies]\naxum = 1"}, .step = STEP_DEV, "cargo run"},
    {"library-is-built-first",
     {"package.json={\"main\": \"dist/a.js\", \"scripts\": {\"test\": \"t\", \"build\": \"b\"}}"},
     .step = STEP_CHECK,
     "npm run build && npm test",
     ""},
    {"empty-manifest-is-not-untested", {"package.json="}, .step = STEP_CHECK, "npm test", ""},
    {"byte-order-mark",
     {"package.json=\xef\xbb\xbf{\"scripts\": {\"test\": \"t\"}}\r\n"},
     .step = STEP_CHECK,
     "npm test",
     ""},
    {"declared-install-has-a-fallback",
     {NODE, "go.mod"},
     {"node", ".", "ci"},
     .step = STEP_SETUP,
     "go mod download; ci [npm install --no-package-lock]"},
    {"docs-site-is-not-installed",
     {"go.mod", "website/package.json={\"vitepress\": \"1\"}"},
     .step = STEP_SETUP,
     "go mod download"},
    {"yarn-berry", {NODE, "yarn.lock=__metadata:\n"}, .step = STEP_SETUP, "yarn install --immutable"},
    {"bun", {"package.json={}", "bun.lock", "src/a.test.ts"}, .step = STEP_CHECK, "bun test", ""},
    {"deno-task",
     {"deno.jsonc={\"tasks\": {\"a\": \"${x}\", \"test\": \"t\"}}"},
     .step = STEP_CHECK,
     "deno task test",
     ""},
    {"deno-test-options-are-no-task",
     {"deno.json={\"tasks\": {}, \"test\": {}}", "a_test.ts"},
     .step = STEP_CHECK,
     "deno test --allow-all",
     ""},
    {"poetry",
     {"pyproject.toml=pytest", "poetry.lock", "tests/test_a.py"},
     .step = STEP_CHECK,
     "poetry run " PYTEST,
     ""},
    {"pipenv-without-pytest",
     {"Pipfile", "Pipfile.lock", "test_a.py"},
     .step = STEP_SETUP,
     "pipenv install --dev --deploy && pipenv run pip install pytest"},
    {"uv-group",
     {"pyproject.toml=[dependency-groups]\r\ndev = [\r\n]\r\ntest = []\r\n[x]\r\ntests = 1", "uv.lock"},
     .step = STEP_SETUP,
     "uv sync --frozen && uv sync --frozen --inexact --group test"},
    {"tox", {"setup.py", "tox.ini=[testenv]\ndeps = a\ncommands = b\n"}, .step = STEP_CHECK, "tox -e py", ""},
    {"tox-ini-of-a-linter", {"setup.py", "tox.ini=[flake8]\n", "a/b_test.py"}, .step = STEP_CHECK, PYTEST, ""},
    {"lone-test-module", {"requirements.txt", "tests.py=def test_a(): 0"}, .step = STEP_CHECK, PYTEST " tests.py", ""},
    {"a-script-is-no-test-module", {"requirements.txt", "test.py=print(1)"}, .step = STEP_CHECK, "", "."},
    {"flask-factory", {"requirements.txt=a\nFlask==3"}, .step = STEP_DEV, "flask run --debug"},
    {"flask-in-a-folder", {"requirements.txt", "requirements/base.txt=flask"}, .step = STEP_DEV, "flask run --debug"},
    {"flask-extension-alone", {"requirements.txt=flask-login"}, .step = STEP_DEV, ""},
    {"fastapi-in-a-package",
     {"pyproject.toml=dependencies = [\"a\", \"fastapi[all]\"]"},
     .step = STEP_DEV,
     "uvicorn <the application> --reload"},
    {"django",
     {"requirements.txt", "manage.py"},
     .step = STEP_CHECK,
     "python manage.py migrate && python manage.py collectstatic && python manage.py test",
     ""},
    {"alembic",
     {"requirements.txt", "alembic.ini=script_location = m", "test_a.py"},
     .step = STEP_CHECK,
     "alembic upgrade head && " PYTEST,
     ""},
    {"node-migrations",
     {"package.json={\"scripts\": {\"test\": \"t\"}, \"dependencies\": {\"knex\": \"3\"}}"},
     .step = STEP_CHECK,
     "npm run <the migrations> && npm test",
     ""},
    {"gradle",
     {"settings.gradle", "app/build.gradle"},
     .step = STEP_CHECK,
     "gradle --no-daemon --console=plain test",
     ""},
    {"bundler", {"Gemfile=gem 'rspec'", "spec/a_spec.rb"}, .step = STEP_CHECK, "bundle exec rspec", ""},
    {"make", {"lib/Makefile=all test: a\n", "lib/a.c", NODE}, .step = STEP_CHECK, "npm test; cd lib && make test", ""},
    {"make-as-a-task-runner", {"Makefile=test:\n", NODE}, .step = STEP_CHECK, "npm test", ""},
    {"laravel-serves-before-vite", {NODE, PHP, "artisan"}, .step = STEP_DEV, "php artisan serve"},
};

static GBytes *read_file(void *data, const char *path)
{
    const Row *row = data;
    for (const char *const *file = row->files; *file; file++)
        if (g_str_has_prefix(*file, path) && (*file)[strlen(path)] == '=')
            return g_bytes_new(*file + strlen(path) + 1, strlen(*file) - strlen(path) - 1);
    return g_bytes_new("{}", g_str_has_suffix(path, ".json") ? 2 : 0);
}

static RecipeCommand *command_of(const Declared *declared)
{
    json_auto_t *env = json_object();
    return recipe_command_copy(&(RecipeCommand){(char *)declared->text, (char *)declared->text,
                                                (char *)declared->folder, env, (char *)declared->family,
                                                .origin = {"ci.yml", 3}});
}

static Recipe *recipe_of(const Row *row)
{
    Recipe *recipe = recipe_new();
    g_autoptr(GPtrArray) paths = g_ptr_array_new_null_terminated(1, g_free, TRUE);
    for (const char *const *file = row->files; *file; file++)
        g_ptr_array_add(paths, g_strndup(*file, strcspn(*file, "=")));
    g_strfreev(recipe->files);
    recipe->files = survey_files((const char *const *)paths->pdata, read_file, (void *)row);
    if (!row->declared.text)
        return recipe;
    g_ptr_array_add(recipe->setup, command_of(&row->declared));
    RecipeCheck *check = g_new(RecipeCheck, 1);
    *check = (RecipeCheck){g_strdup("test"), CHECK_TEST, g_ptr_array_new_with_free_func(recipe_command_free),
                           .origin = {g_strdup("ci.yml"), 3}};
    g_ptr_array_add(check->commands, command_of(&row->declared));
    g_ptr_array_add(recipe->checks, check);
    return recipe;
}

static Steps *resolve(const Row *row)
{
    g_autoptr(Recipe) recipe = recipe_of(row);
    json_auto_t *overrides = json_pack("{s:s*}", step_name(row->step), row->override);
    return steps_resolve(overrides, recipe, (const char *const *)recipe->files);
}

static void test_row(const void *data)
{
    const Row *row = data;
    g_autoptr(Steps) steps = resolve(row);
    g_autoptr(GString) parts = g_string_new(NULL), untested = g_string_new(NULL);
    for (guint i = 0; i < steps->parts[row->step]->len; i++) {
        const StepPart *part = steps->parts[row->step]->pdata[i];
        g_string_append_printf(parts, "%s%s", i ? "; " : "", part->command);
        for (guint at = 0; at < part->fallbacks->len; at++)
            g_string_append_printf(parts, " [%s]", ((const StepPart *)part->fallbacks->pdata[at])->command);
    }
    g_assert_cmpstr(parts->str, ==, row->parts);
    for (guint i = 0; i < steps->projects->len; i++) {
        const Project *project = steps->projects->pdata[i];
        if (!project->tested_by)
            g_string_append_printf(untested, "%s ", project->folder);
    }
    if (row->untested)
        g_assert_cmpstr(g_strchomp(untested->str), ==, row->untested);
}

static void test_needs(void)
{
    g_autoptr(Steps) steps = resolve(&(Row){.files = {"build.gradle"}});
    g_assert_cmpstrv(steps->toolchains, ((const char *[]){"java", "gradle", NULL}));
    g_assert_cmpstrv(steps->lanes, ((const char *[]){"gradle", NULL}));
    g_autoptr(Steps) hidden =
        resolve(&(Row){.files = {"Makefile"}, {"ruby", "test/cli", "bundle install"}, .step = STEP_SETUP});
    g_assert_cmpstrv(hidden->lanes, ((const char *[]){"rubygems", NULL}));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        g_autofree char *name = g_strconcat("/resolve/", rows[i].name, NULL);
        g_test_add_data_func(name, &rows[i], test_row);
    }
    g_test_add_func("/resolve/needs", test_needs);
    return g_test_run();
}
