#include "workspace/lanes/survey.h"

#include <fnmatch.h>
#include <string.h>

#include "base/json.h"
#include "base/json_escapes.h"
#include "base/saved_text.h"
#include "workspace/lanes/ecosystems.h"

enum { MAX_MANIFESTS = 2000 };

/* What lies in these is a sample, a copy or a side line, not what the repository builds. */
static const char *const skipped_folders[] = {
    "__fixtures__", "__tests__",  "bench",        "benchmark",   "benchmarks", "demo",        "demos",
    "deps",         "doc",        "docs",         "example",     "examples",   "extern",      "external",
    "fixture",      "fixtures",   "fuzz",         "sample",      "samples",    "template",    "templates",
    "node_modules", "playground", "test",         "testdata",    "tests",      "third_party", "vendor",
    "benches",      "perf",       "perf-testing", "performance", NULL};

/* Files that a condition names, beside the ecosystems' markers and lock files. */
static const char *const named_files[] = {"artisan", ".env.example", "phpunit*.xml*", "config.ru", "Rakefile", NULL};

#define IN_TABLE(table, key) "^\\[" table "\\](?:\\n(?!\\[).*+)*?\\n" key " *="
#define REQUIRES(package) "(?i)(^ *|^dependencies *=.*\")\"?" package "(?![\\w-])"
#define PYTHON_MANIFESTS "requirements.txt", "base.txt", "common.txt", "pyproject.toml", "Pipfile"
#define GRADLE_FILES "build.gradle", "build.gradle.kts"
#define MAKE_FILES "Makefile", "makefile", "GNUmakefile"

/* A fact holds of a folder if the pattern matches one of those files there, or that member of it if it is JSON. */
static const struct {
    const char *name, *files[8], *pattern, *member[2];
} facts[] = {
    {.name = "@test-script", {"package.json"}, "\\A(?!" PLACEHOLDER_SCRIPT ")", {"scripts", "test"}},
    {.name = "@tests-packages",
     {"package.json"},
     "\\A(?!.*[&|;])(p?npm|yarn|bun)\\b.* (--filter|-F|-r|--recursive|-ws|(--)?workspaces?)\\b",
     {"scripts", "test"}},
    {.name = "@tests-in-browser",
     {"package.json"},
     "\\A(?!.*[&|;]).*(playwright test|cypress run)",
     {"scripts", "test"}},
    {.name = "@build-script", {"package.json"}, "", {"scripts", "build"}},
    {.name = "@main-in-dist", {"package.json"}, "^(\\./)?dist/", {"main"}},
    {.name = "@dev-script", {"package.json"}, "", {"scripts", "dev"}},
    {.name = "@start-script", {"package.json"}, "", {"scripts", "start"}},
    {.name = "@node-migrations",
     {"package.json"},
     "\"(prisma|knex|sequelize-cli|drizzle-kit|(db:)?migrate(:latest|:up)?|migration:run)\" *:"},
    {.name = "@docs-site", {"package.json"}, "\"(@docusaurus/core|vitepress|vuepress|@astrojs/starlight|nextra)\" *:"},
    {.name = "@pnpm", {"package.json"}, "^pnpm@", {"packageManager"}},
    {.name = "@yarn", {"package.json"}, "^yarn@", {"packageManager"}},
    {.name = "@bun", {"package.json"}, "^bun@", {"packageManager"}},
    {.name = "@yarn-locked", {"yarn.lock"}, "."},
    {.name = "@yarn-berry", {"yarn.lock"}, "^__metadata:"},
    {.name = "@deno-test",
     {"deno.json", "deno.jsonc"},
     "\"tasks\"\\s*:\\s*\\{(?:\"(?:\\\\.|[^\"])*+\"|[^}\"])*?\"test\"\\s*:"},
    {.name = "@deno-dev",
     {"deno.json", "deno.jsonc"},
     "\"tasks\"\\s*:\\s*\\{(?:\"(?:\\\\.|[^\"])*+\"|[^}\"])*?\"dev\"\\s*:"},
    {.name = "@python-package", {"pyproject.toml"}, "^\\[(project|build-system)\\]"},
    {.name = "@poetry", {"pyproject.toml"}, "^\\[tool\\.poetry\\.(dependencies|dev-dependencies|group\\.)"},
    {.name = "@groups", {"pyproject.toml"}, "^\\[dependency-groups\\]"},
    {.name = "@group-test", {"pyproject.toml"}, IN_TABLE("dependency-groups", "test")},
    {.name = "@group-tests", {"pyproject.toml"}, IN_TABLE("dependency-groups", "tests")},
    {.name = "@extra-dev", {"pyproject.toml"}, IN_TABLE("project\\.optional-dependencies", "dev")},
    {.name = "@extra-test", {"pyproject.toml"}, IN_TABLE("project\\.optional-dependencies", "test")},
    {.name = "@extra-tests", {"pyproject.toml"}, IN_TABLE("project\\.optional-dependencies", "tests")},
    {.name = "@pytest", {"pyproject.toml", "setup.cfg", "pytest.ini", "Pipfile", "*requirements*.txt"}, "(?i)pytest"},
    {.name = "@pytest-required", {"pyproject.toml"}, "[\"']pytest\\b"},
    {.name = "@more-requirements", {"requirements?*.txt", "?*requirements.txt"}, ""},
    {.name = "@tox", {"tox.ini"}, IN_TABLE("testenv", "commands")},
    {.name = "@flask", {"app.py", "wsgi.py"}, "Flask\\("},
    {.name = "@needs-flask", {PYTHON_MANIFESTS}, REQUIRES("flask")},
    {.name = "@needs-fastapi", {PYTHON_MANIFESTS}, REQUIRES("fastapi")},
    {.name = "@alembic", {"alembic.ini"}, "^script_location"},
    {.name = "@tests.py", {"tests.py"}, "def test"},
    {.name = "@test.py", {"test.py"}, "def test"},
    {.name = "@fastapi", {"main.py"}, "FastAPI\\("},
    {.name = "@spring-boot", {"pom.xml", GRADLE_FILES}, "spring-boot-maven-plugin|id\\W+org\\.springframework\\.boot"},
    {.name = "@android",
     {GRADLE_FILES, "settings.gradle", "settings.gradle.kts"},
     "com\\.android\\.|\\.android\\.application"},
    {.name = "@rust-server", {"Cargo.toml"}, IN_TABLE("dependencies", "(axum|actix-web|rocket|warp|poem)")},
    {.name = "@composer-test", {"composer.json"}, "", {"scripts", "test"}},
    {.name = "@pest", {"composer.json"}, "\"pestphp/pest\""},
    {.name = "@phpunit", {"composer.json"}, "\"phpunit/phpunit\""},
    {.name = "@rails", {"Gemfile"}, "gem\\W+rail(s|ties)[\"']"},
    {.name = "@rspec", {"Gemfile", "Gemfile.lock", "*.gemspec"}, "rspec"},
    {.name = "@make-test", {MAKE_FILES}, "^(?:[\\w-]+ +)*test(?: +[\\w-]+)* *:(?!=)"},
    {.name = "@make-check", {MAKE_FILES}, "^(?:[\\w-]+ +)*check(?: +[\\w-]+)* *:(?!=)"},
};

/* These hold of every folder above a file with such a name, or only of the one above its `folder`. */
static const struct {
    const char *name, *files[8], *folder;
} witnessed[] = {
    {.name = "@python-tests", {"test_*.py", "*_test.py"}},
    {.name = "@script-tests", {"*[._]test.[jt]s", "*[._]test.[jt]sx", "*[._]spec.[jt]s", "test.[jt]s"}},
    {.name = "@ruby-specs", {"*_spec.rb"}},
    {.name = "@ruby-tests", {"test_*.rb", "*_test.rb"}},
    {.name = "@php-sources", {"*.php"}},
    {.name = "@c-sources", {"*.c", "*.cc", "*.cpp"}},
    {.name = "@more-requirements", {"*.txt"}, "requirements"},
};

typedef struct {
    GTree *names; /* a set of paths */
    GRegex *patterns[G_N_ELEMENTS(facts)];
    SurveyRead read;
    void *data;
    unsigned manifests;
} Survey;

bool project_may_be_in(const char *folder)
{
    if (g_str_equal(folder, "."))
        return true;
    g_auto(GStrv) names = g_strsplit(folder, "/", -1);
    for (char **name = names; *name; name++)
        if (**name == '.' || g_strv_contains(skipped_folders, *name))
            return false;
    return g_strv_length(names) <= PROJECT_MAX_DEPTH;
}

void survey_add_globs(GStrvBuilder *manifests, GStrvBuilder *witnesses)
{
    g_strv_builder_addv(manifests, (const char **)named_files);
    for (size_t i = 0; i < ecosystem_count; i++) {
        g_strv_builder_addv(manifests, (const char **)ecosystems[i].markers);
        g_strv_builder_addv(manifests, (const char **)ecosystems[i].locks);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(facts); i++)
        g_strv_builder_addv(manifests, (const char **)facts[i].files);
    for (size_t i = 0; i < G_N_ELEMENTS(witnessed); i++)
        g_strv_builder_addv(witnesses, (const char **)witnessed[i].files);
}

static bool matches_any(const char *const *globs, const char *name)
{
    for (; *globs; globs++)
        if (fnmatch(*globs, name, 0) == 0)
            return true;
    return false;
}

static void add_name(Survey *survey, const char *folder, const char *name)
{
    g_tree_replace(survey->names, g_str_equal(folder, ".") ? g_strdup(name) : g_strjoin("/", folder, name, NULL), NULL);
}

static const char *member_text(const json_t *json, const char *const member[2])
{
    const json_t *value = json_object_get(json, member[0]);
    value = member[1] ? json_object_get(value, member[1]) : value;
    return json_is_array(value) ? "" : json_string_value(value);
}

/* One that is no text, such as UTF-16 with no byte order mark, is as good as empty. NULL if it cannot be had. */
static char *read_text(const Survey *survey, const char *path)
{
    g_autoptr(GBytes) content = survey->read(survey->data, path);
    g_autofree char *flaw = NULL;
    return content ? saved_text_shown(content, &flaw, NULL) ?: g_strdup("") : NULL;
}

/* A manifest that cannot be parsed must not pass for one that has no tests. Its fact is "@invalid-NAME". */
static json_t *read_json(Survey *survey, const char *folder, const char *name, const char *text)
{
    json_t *json = json_parse_foreign(text, strlen(text), NULL);
    g_autofree char *fact = g_strconcat("@invalid-", name, NULL);
    if (!json)
        add_name(survey, folder, fact);
    return json ?: json_null();
}

static void add_facts(Survey *survey, const char *folder, const char *name, const char *path)
{
    g_autofree char *text = NULL;
    json_auto_t *json = NULL;
    bool was_read = false;
    for (size_t i = 0; i < G_N_ELEMENTS(facts); i++) {
        if (!matches_any(facts[i].files, name))
            continue;
        text = was_read ? text : read_text(survey, path);
        was_read = true;
        if (facts[i].member[0] && text && !json)
            json = read_json(survey, folder, name, text);
        if (!survey->patterns[i])
            survey->patterns[i] = g_regex_new(facts[i].pattern, G_REGEX_MULTILINE | G_REGEX_NEWLINE_LF, 0, NULL);
        const char *subject = facts[i].member[0] ? member_text(json, facts[i].member) : text ?: "";
        if (subject && g_regex_match(survey->patterns[i], subject, 0, NULL))
            add_name(survey, folder, facts[i].name);
    }
}

static void add_witnessed(Survey *survey, const char *path, const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(witnessed); i++) {
        if (!matches_any(witnessed[i].files, name) || *path == '.' || strstr(path, "/.") ||
            strstr(path, "node_modules/"))
            continue;
        g_autofree char *tail = witnessed[i].folder ? g_strjoin("/", witnessed[i].folder, name, NULL) : NULL;
        const char *rest = path;
        for (int depth = 0; rest && depth <= PROJECT_MAX_DEPTH; depth++) {
            g_autofree char *folder = depth ? g_strndup(path, (size_t)(rest - path - 1)) : g_strdup(".");
            if (!tail || g_str_equal(rest, tail))
                add_name(survey, folder, witnessed[i].name);
            rest = strchr(rest, '/');
            rest = rest ? rest + 1 : NULL;
        }
    }
}

static int compare_paths(const void *left, const void *right, void *data G_GNUC_UNUSED)
{
    return strcmp(left, right);
}

GStrv survey_files(const char *const *paths, SurveyRead read, void *data)
{
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new(), unused = g_strv_builder_new();
    survey_add_globs(builder, unused);
    g_auto(GStrv) manifests = g_strv_builder_end(builder);
    g_autoptr(GTree) names = g_tree_new_full(compare_paths, NULL, g_free, NULL);
    Survey survey = {names, .read = read, .data = data};
    for (; *paths; paths++) {
        g_autofree char *folder = g_path_get_dirname(*paths);
        g_autofree char *name = g_path_get_basename(*paths);
        add_witnessed(&survey, *paths, name);
        if (g_str_equal(folder, ".thimble"))
            add_name(&survey, folder, name);
        if (!project_may_be_in(folder) || !matches_any((const char *const *)manifests, name) ||
            (strchr(*paths, '/') && ++survey.manifests > MAX_MANIFESTS))
            continue;
        add_name(&survey, folder, name);
        /* A folder of requirements speaks for the project that holds it. */
        g_autofree char *last = g_path_get_basename(folder), *above = g_path_get_dirname(folder);
        add_facts(&survey, g_str_equal(last, "requirements") ? above : folder, name, *paths);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(facts); i++)
        g_clear_pointer(&survey.patterns[i], g_regex_unref);
    g_autoptr(GStrvBuilder) found = g_strv_builder_new();
    for (GTreeNode *node = g_tree_node_first(names); node; node = g_tree_node_next(node))
        g_strv_builder_add(found, g_tree_node_key(node));
    return g_strv_builder_end(found);
}

bool survey_holds(const char *condition, const char *const *names)
{
    g_auto(GStrv) terms = g_strsplit(condition ?: "", " ", -1);
    for (char **term = terms; *term; term++) {
        g_auto(GStrv) choices = g_strsplit(*term, "|", -1);
        bool holds = false;
        for (char **choice = choices; *choice; choice++)
            holds |= **choice == '!' ? !g_strv_contains(names, *choice + 1) : g_strv_contains(names, *choice);
        if (!holds)
            return false;
    }
    return true;
}
