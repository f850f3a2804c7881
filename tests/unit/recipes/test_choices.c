#include "base/json.h"
#include "bot/repos/recipes/toolchain_env.h"
#include "workspace/protocol/guest_limits.h"

/* From "TOOL=RANGE;TOOL=RANGE". */
static GPtrArray *choose(const char *wishes, const json_t *toolchains)
{
    GPtrArray *choices = choices_new();
    g_auto(GStrv) each = g_strsplit(wishes, ";", -1);
    for (char **wish = each; *wish; wish++) {
        g_auto(GStrv) parts = g_strsplit(*wish, "=", 2);
        choices_add(choices, parts[0], parts[1], "file");
    }
    choices_complete(choices);
    for (guint i = 0; i < choices->len; i++)
        choice_match(choices->pdata[i], toolchains);
    return choices;
}

static json_t *machine(void)
{
    static const char *const rows[][3] = {{"node", "20.20.2", "/usr/bin"},          {"node", "18.1.0", "/opt/a/bin"},
                                          {"node", "18.9.0", "/opt/b/bin"},         {"python", "3.11.2", "/usr/bin"},
                                          {"postgres", "15.1", "/opt/pg/bin"},      {"cargo", "1.80.0", "/usr/bin"},
                                          {"cargo", "1.97.0-nightly", "/opt/n/bin"}};
    json_t *toolchains = json_array();
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++)
        json_array_append_new(toolchains, json_pack("{s:s, s:s, s:s, s:{}}", "tool", rows[i][0], "version", rows[i][1],
                                                    "bin", rows[i][2], "env"));
    return toolchains;
}

static const struct {
    const char *wishes, *tool;
    const char *own, *to_fetch;
} matches[] = {
    {"node=>=18", "node", "20.20.2", "[]"},
    {"node=18", "node", "18.9.0", "[]"},
    {"node=22", "node", NULL, "[\"22\"]"},
    {"node=20.11.0", "node", "20.20.2", "[\"20.11.0\",\"20.11\"]"},
    {"node=*;node=22;node=24", "node", NULL, "[\"22\"]"},
    {"python=>=3.13 <3.14", "python", NULL, "[\">=3.13 <3.14\"]"},
    {"rust=>=1.70", "rust", "1.80.0", "[]"},
    {"rust=nightly-2026-01-01", "rust", "1.97.0-nightly", "[]"},
    {"python=pypy3.11", "python", NULL, "[\"pypy3.11\"]"},
    {"node=xyz", "node", NULL, "[\"xyz\"]"},
    {"uv=*", "uv", NULL, "[]"},
    {"uv=0.5", "uv", NULL, "[\"0.5\",\">=0.5 <=0\"]"},
    {"pnpm=9", "node", "20.20.2", "[]"},
    {"pnpm=11.0.1;node=>=18", "node", NULL, "[\">=22.13\"]"},
    {"pnpm=11.0.1;node=20", "node", "20.20.2", "[]"},
    {"golangci-lint=1;go=>=1.21", "go", NULL, "[\">=1.21 <=1.24\"]"},
    {"gradle=6.9", "java", NULL, "[\"<=15\"]"},
    {"gradle=*;java=25", "gradle", NULL, "[\">=9.1\"]"},
    {"composer=*;cobol=85", "php", NULL, "[\"*\"]"},
};

static void test_matches(void)
{
    json_auto_t *toolchains = machine();
    for (size_t i = 0; i < G_N_ELEMENTS(matches); i++) {
        g_test_message("%s", matches[i].wishes);
        g_autoptr(GPtrArray) choices = choose(matches[i].wishes, toolchains);
        const Choice *choice = choices_find(choices, matches[i].tool);
        g_autofree char *to_fetch = json_format(choice->ranges_to_fetch);
        g_assert_cmpstr(choice->own.version, ==, matches[i].own);
        g_assert_cmpstr(to_fetch, ==, matches[i].to_fetch);
    }
}

#define VENV "/home/thimble/.venv/bin"

/* Whatever must be fetched lies in /t. */
static const struct {
    const char *wishes, *python_project, *variable, *value;
} variables[] = {
    {"node=20;python=*", NULL, GUEST_PATH_FIRST, NULL},
    {"postgres=15", NULL, GUEST_PATH_FIRST, VENV ":/opt/pg/bin"},
    {"node=18;bun=*", NULL, GUEST_PATH_FIRST, VENV ":/t/thimble/bin:/opt/b/bin"},
    {"node=22", NULL, "npm_config_nodedir", "/t"},
    {"java=21", NULL, "JAVA_HOME", "/t/lib/jvm"},
    {"pnpm=9", NULL, "THIMBLE_PNPM_VERSION", "9"},
    {"pnpm=>=8", NULL, "THIMBLE_PNPM_VERSION", NULL},
    {"uv=*", NULL, "VIRTUAL_ENV", "/home/thimble/.venv"},
    {"uv=*;python=3.11.99", ".", "UV_PYTHON", "3.11.2"},
    {"uv=*;python=3.11", ".", "UV_PYTHON", NULL},
    {"uv=*", ".", "VIRTUAL_ENV", NULL},
    {"uv=*", "api", GUEST_PATH_FIRST, "/home/thimble/.local/share/thimble/project-python:/w/api/.venv/bin"},
    {"uv=*", "a:b", GUEST_PATH_FIRST, "/home/thimble/.local/share/thimble/project-python"},
};

static void test_variables(void)
{
    json_auto_t *toolchains = machine();
    for (size_t i = 0; i < G_N_ELEMENTS(variables); i++) {
        g_test_message("%s", variables[i].wishes);
        g_autoptr(GPtrArray) choices = choose(variables[i].wishes, toolchains);
        for (guint j = 0; j < choices->len; j++) {
            Choice *choice = choices->pdata[j];
            choice->folder = json_array_size(choice->ranges_to_fetch) ? g_strdup("/t") : NULL;
        }
        json_auto_t *env = json_object();
        const char *const projects[] = {variables[i].python_project, NULL};
        toolchain_env_apply(&(ToolchainPlan){choices, "/w", .python_projects = projects}, env);
        g_assert_cmpstr(json_get_text(env, variables[i].variable, NULL), ==, variables[i].value);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/choices/matches", test_matches);
    g_test_add_func("/choices/variables", test_variables);
    return g_test_run();
}
