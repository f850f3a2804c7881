#include "workspace/protocol/toolchain_kinds.h"

#include <stdlib.h>
#include <string.h>

#include "base/versions.h"

/* A tool's old releases allow any Python, and break on the newest. */
#define SETTLED_PYTHON "python<3.13"

const ToolchainKind toolchain_kinds[] = {
    {"node", "Node", "node", .packages = {"nodejs"}, .series = SERIES_MAJOR, .usual = "22",
     .home_variable = "npm_config_nodedir", .home = ""},
    {"python", "Python", "python", .packages = {"python"}, .series = SERIES_MINOR, .usual = "3.12"},
    {"go", "Go", "go", .packages = {"go"}},
    {"rust", "Rust", "cargo", .packages = {"rust"}},
    {"java", "Java", "java", .packages = {"openjdk"}, .series = SERIES_MAJOR, .usual = "21",
     .home_variable = "JAVA_HOME", .home = "lib/jvm"},
    {"maven", "Maven", "mvn", .packages = {"maven"}, .no_dependencies = true, .usual = "3"},
    {"gradle", "Gradle", "gradle", .packages = {"gradle"}, .no_dependencies = true, .series = SERIES_MAJOR,
     .usual = "8"},
    {"ruby", "Ruby", "ruby", .packages = {"ruby"}, .series = SERIES_MINOR, .usual = "3.4"},
    {"php", "PHP", "php", .packages = {"php"}},
    {"bun", "Bun", "bun", .packages = {"bun"}, .series = SERIES_MAJOR},
    {"deno", "Deno", "deno", .packages = {"deno"}, .series = SERIES_MAJOR},

    {"postgres", "PostgreSQL", "postgres", .packages = {"postgresql", "libpq"}, .series = SERIES_MAJOR, .usual = "17"},
    {"mysql", "MySQL", "mysqld", .packages = {"mysql-server", "mysql-client"}, .usual = "8"},
    {"redis", "Redis", "redis-server", .packages = {"redis-server"}, .series = SERIES_MAJOR},

    {"uv", "uv", "uv", .packages = {"uv"}},
    {"poetry", "Poetry", "poetry", .packages = {"poetry"}, .constraint = SETTLED_PYTHON},
    {"pdm", "PDM", "pdm", .packages = {"pdm"}, .constraint = SETTLED_PYTHON},
    {"hatch", "Hatch", "hatch", .packages = {"hatch"}, .constraint = SETTLED_PYTHON},
    {"just", "just", "just", .packages = {"just"}},
    {"task", "Task", "task", .packages = {"go-task"}},
    {"cmake", "CMake", "cmake", .packages = {"cmake"}, .usual = "3"},
    {"meson", "Meson", "meson", .packages = {"meson"}, .constraint = SETTLED_PYTHON},
    {"ninja", "Ninja", "ninja", .packages = {"ninja"}},
    {"golangci-lint", "golangci-lint", "golangci-lint", .packages = {"golangci-lint"}},

    {"pnpm", "pnpm", "pnpm", .source = SOURCE_LAUNCHER, .usual = "10"},
    {"yarn", "Yarn", "yarn", .source = SOURCE_LAUNCHER, .usual = "1"},
    {"pipenv", "Pipenv", "pipenv", .source = SOURCE_LAUNCHER},
    {"composer", "Composer", "composer", .source = SOURCE_APT},
    {0},
};

const ToolchainKind *toolchain_kind_find(const char *tool)
{
    for (const ToolchainKind *kind = toolchain_kinds; kind->tool; kind++)
        if (g_str_equal(kind->tool, tool))
            return kind;
    return NULL;
}

static char *series_of(const ToolchainKind *kind, const char *version)
{
    return version_series(version, strchr(kind->usual, '.') ? 2 : 1);
}

/* The usual series, then later ones upwards, then earlier ones downwards. Within a series, the newest. */
static int compare_suitability(const void *left_pointer, const void *right_pointer, void *data)
{
    const ToolchainKind *kind = data;
    const char *left = *(const char *const *)left_pointer, *right = *(const char *const *)right_pointer;
    int newest_first = version_compare(right, left) ?: strverscmp(right, left);
    if (!kind->usual || version_compare(left, kind->usual) < 0 || version_compare(right, kind->usual) < 0)
        return newest_first;
    g_autofree char *left_series = series_of(kind, left);
    g_autofree char *right_series = series_of(kind, right);
    return version_compare(left_series, right_series) ?: newest_first;
}

GPtrArray *toolchain_rank(const ToolchainKind *kind, const char *const *versions, const char *range)
{
    GPtrArray *ranked = g_ptr_array_new();
    for (; *versions; versions++)
        if (version_is_release(*versions) && version_satisfies(*versions, range) &&
            !g_ptr_array_find_with_equal_func(ranked, *versions, g_str_equal, NULL))
            g_ptr_array_add(ranked, (char *)*versions);
    g_ptr_array_sort_with_data(ranked, compare_suitability, (void *)kind);
    return ranked;
}

GStrv toolchain_fallbacks(const ToolchainKind *kind, const char *range)
{
    g_autoptr(GStrvBuilder) ranges = g_strv_builder_new();
    g_strv_builder_add(ranges, range);
    const char *plain = range + strspn(range, "=");
    g_autofree char *patch = version_series(plain, 3);
    g_autofree char *minor = version_series(plain, 2);
    g_autofree char *major = version_series(plain, 1);
    g_autofree char *later = minor ? g_strdup_printf(">=%s <=%s", minor, major) : NULL;
    if (patch)
        g_strv_builder_add(ranges, minor);
    if (minor && kind->series != SERIES_MINOR)
        g_strv_builder_add(ranges, kind->series == SERIES_MAJOR ? major : later);
    /* Many still name MySQL 5, which the channel lacks. Its successor is 8.0. */
    if (g_str_equal(kind->tool, "mysql") && g_strcmp0(major, "5") == 0)
        g_strv_builder_add(ranges, "8.0");
    return g_strv_builder_end(ranges);
}
