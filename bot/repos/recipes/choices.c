#include "bot/repos/recipes/choices.h"

#include <string.h>

#include "base/versions.h"

/* A row holds if the first version that the tool's range names satisfies `when`. */
static const struct {
    const char *tool, *when, *needs, *range;
    bool only_narrows;
} requirements[] = {
    {"pnpm", NULL, "node", "*", false},
    {"pnpm", ">=9", "node", ">=18.12", false},
    {"pnpm", ">=11", "node", ">=22.13", false},
    {"yarn", NULL, "node", "*", false},
    {"yarn", ">=4", "node", ">=18.12", false},
    {"uv", NULL, "python", "*", false},
    {"poetry", NULL, "python", "*", false},
    {"pipenv", NULL, "python", "*", false},
    {"composer", NULL, "php", "*", false},
    {"meson", NULL, "ninja", "*", false},
    {"java", "<17", "gradle", "<9", true},
    {"java", ">=25", "gradle", ">=9.1", true},
    {"maven", NULL, "java", "*", false},
    {"maven", ">=4", "java", ">=17", false},
    {"gradle", NULL, "java", "*", false},
    {"gradle", "<5", "java", "8", false},
    {"gradle", "<7.3", "java", "<=15", false},
    {"gradle", "<8.5", "java", "<=17", false},
    {"gradle", "<9.1", "java", "<=24", false},
    {"gradle", ">=9", "java", ">=17", false},
    {"golangci-lint", "<2.4", "go", "<=1.24", false},
    {"golangci-lint", "<2.9", "go", "<=1.25", false},
};

static void choice_free(void *data)
{
    Choice *choice = data;
    g_free(choice->range);
    g_free(choice->source);
    json_decref(choice->ranges_to_fetch);
    g_free(choice->folder);
    g_free(choice->version);
    g_clear_error(&choice->problem);
    g_free(choice);
}

GPtrArray *choices_new(void)
{
    return g_ptr_array_new_with_free_func(choice_free);
}

Choice *choices_find(const GPtrArray *choices, const char *tool)
{
    for (guint i = 0; i < choices->len; i++)
        if (g_str_equal(((Choice *)choices->pdata[i])->kind->tool, tool))
            return choices->pdata[i];
    return NULL;
}

void choices_add(GPtrArray *choices, const char *tool, const char *range, const char *source)
{
    const ToolchainKind *kind = toolchain_kind_find(tool);
    Choice *choice = choices_find(choices, tool);
    if (!kind || (choice && (!version_range_is_any(choice->range) || version_range_is_any(range))))
        return;
    if (!choice)
        g_ptr_array_add(choices, choice = g_new0(Choice, 1));
    g_free(choice->range);
    g_free(choice->source);
    *choice = (Choice){kind, .range = g_strdup(version_range_is_any(range) ? "*" : range), .source = g_strdup(source)};
}

bool choice_narrow(Choice *choice, const char *range)
{
    char *both = version_range_intersect(choice->range, range);
    if (!both)
        return false;
    g_free(choice->range);
    choice->range = both;
    return true;
}

void choices_complete(GPtrArray *choices)
{
    for (size_t i = 0; i < G_N_ELEMENTS(requirements); i++) {
        const Choice *choice = choices_find(choices, requirements[i].tool);
        const char *named = choice ? choice->range + strcspn(choice->range, "0123456789") : NULL;
        if (!choice ||
            (requirements[i].when && (*choice->range == '<' || !version_satisfies(named, requirements[i].when))))
            continue;
        Choice *needed = choices_find(choices, requirements[i].needs);
        if (needed && !version_range_is_any(needed->range))
            choice_narrow(needed, requirements[i].range);
        else if (needed || !requirements[i].only_narrows)
            choices_add(choices, requirements[i].needs, requirements[i].range, choice->source);
    }
}

/* The operator may have added a variant, which is recorded as "1.97.0-nightly" or "3.10.14-pypy". */
static bool fits(const char *version, const char *range)
{
    const char *variant = strchr(version, '-');
    return version_satisfies(version, range) || (variant && g_str_has_prefix(range, variant + 1));
}

static bool find_own(Choice *choice, const json_t *toolchains, const char *range)
{
    bool is_first = true;
    for (size_t i = 0; i < json_array_size(toolchains) && !choice->own_is_default; i++) {
        Toolchain toolchain;
        if (!toolchain_parse(json_array_get(toolchains, i), &toolchain, NULL) ||
            !g_str_equal(toolchain.tool, choice->kind->program))
            continue;
        if (fits(toolchain.version, range) &&
            (!choice->own.tool || version_compare(toolchain.version, choice->own.version) > 0)) {
            choice->own = toolchain;
            choice->own_is_default = is_first;
        }
        is_first = false;
    }
    return choice->own.tool != NULL;
}

void choice_match(Choice *choice, const json_t *toolchains)
{
    choice->ranges_to_fetch = json_array();
    /* The launcher has a uv too, but of no particular version. */
    bool has_launcher = g_str_equal(choice->kind->tool, "uv") && version_range_is_any(choice->range);
    g_auto(GStrv) ranges = toolchain_fallbacks(choice->kind, choice->range);
    for (char **range = ranges; *range && !find_own(choice, toolchains, *range); range++)
        if (choice->kind->source == SOURCE_CONDA && !has_launcher)
            json_array_append_new(choice->ranges_to_fetch, json_string(*range));
}

const char *choice_version(const Choice *choice)
{
    return choice->version ?: choice->own.version;
}
