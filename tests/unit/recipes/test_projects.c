#include "bot/repos/recipes/projects.h"

/* A project that another's set-up covers is in brackets. */
typedef struct {
    const char *name, *paths, *projects;
} Layout;

static const Layout layouts[] = {
    {"/projects/none", "", ""},
    {"/projects/lock-picks-the-client", "package.json yarn.lock", "yarn:."},
    {"/projects/named-client", "package.json @pnpm", "pnpm:."},
    {"/projects/bun", "package.json bun.lock", "bun:."},
    {"/projects/deno", "package.json deno.json deno.lock", "deno:."},
    {"/projects/deno-only-publishes", "package.json deno.json", "npm:."},
    {"/projects/an-aside-is-skipped", "package.json Gemfile android/build.gradle android/@android", "npm:."},
    {"/projects/an-aside-alone-counts", "Gemfile", "bundler:."},
    {"/projects/unknown", "mix.exs api/Shop.csproj", "elixir:. dotnet:api"},
    {"/projects/lock-alone-is-nothing", "yarn.lock", ""},
    {"/projects/two-languages", "uv.lock pyproject.toml package.json", "npm:. uv:."},
    {"/projects/workspace", "packages/ui/package.json package.json pnpm-lock.yaml", "pnpm:. [pnpm:packages/ui]"},
    {"/projects/side-by-side", "api/requirements.txt web/package.json webapp/package.json",
     "npm:web npm:webapp pip:api"},
    {"/projects/own-lock-is-independent", "package.json client/package.json client/yarn.lock", "npm:. yarn:client"},
    {"/projects/samples-are-skipped", "go.mod examples/a/go.mod a/testdata/pom.xml .ci/package.json", "go:."},
    {"/projects/too-deep", "a/b/c/go.mod a/b/x/y/Cargo.toml", "go:a/b/c"},
};

static void test_layout(const void *data)
{
    const Layout *layout = data;
    g_auto(GStrv) paths = g_strsplit(layout->paths, " ", -1);
    g_autoptr(GPtrArray) projects = projects_find((const char *const *)paths);
    g_autoptr(GString) found = g_string_new(NULL);
    for (guint i = 0; i < projects->len; i++) {
        const Project *project = projects->pdata[i];
        g_string_append_printf(found, project->owner ? "[%s:%s] " : "%s:%s ", project->ecosystem->name,
                               project->folder);
    }
    g_assert_cmpstr(g_strchomp(found->str), ==, layout->projects);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(layouts); i++)
        g_test_add_data_func(layouts[i].name, &layouts[i], test_layout);
    return g_test_run();
}
