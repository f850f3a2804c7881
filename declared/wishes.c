#include "declared/wishes.h"

#include "base/versions.h"

enum { MAX_RANGE = 200, MAX_WISHES = 400 };

/* Each row is our name, and then others. */
static const char *const tool_names[][6] = {
    {"node", "nodejs", "javascript-node", "typescript-node"},
    {"python", "python3"},
    {"go", "golang"},
    {"java", "jdk", "openjdk", "eclipse-temurin", "amazoncorretto"},
    {"maven", "mvn"},
    {"task", "go-task"},
    {"rust"},
    {"ruby"},
    {"php"},
    {"bun"},
    {"deno"},
    {"npm"},
    {"pnpm"},
    {"yarn"},
    {"uv"},
    {"poetry"},
    {"pipenv"},
    {"pdm"},
    {"hatch"},
    {"gradle"},
    {"composer"},
    {"just"},
    {"cmake"},
    {"meson"},
    {"ninja"},
    {"golangci-lint"},
};

static const char *const node_releases[][2] = {
    {"dubnium", "10"},  {"erbium", "12"}, {"fermium", "14"}, {"gallium", "16"},
    {"hydrogen", "18"}, {"iron", "20"},   {"jod", "22"},     {"krypton", "24"},
};

GPtrArray *wishes_new(void)
{
    return g_ptr_array_new_with_free_func(recipe_tool_free);
}

const char *wish_tool_named(const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(tool_names); i++)
        if (g_strv_contains(tool_names[i], name))
            return tool_names[i][0];
    return NULL;
}

static void substitute(char **text, const GRegex *regex, const char *replacement)
{
    g_autofree char *old = *text;
    *text = g_regex_replace(regex, old, -1, 0, replacement, 0, NULL);
}

/* From the notations of Python, Ruby, Composer and Java to npm's. */
static char *as_npm_range(const char *tool, const char *version)
{
    char *range = g_strdup(version);
    substitute(&range,
               REGEX("^(ruby|c?python|go|node|bun|prefix)[-@:]?(?=v?\\d)|(?<=\\d)(-(x86_64|aarch64)-|/envs/).*", 0),
               "");
    /* Any maker's JDK will do: temurin-21.0.2+13, 17.0.9-amzn. */
    if (g_str_equal(tool, "java"))
        substitute(&range, REGEX("^[a-z][a-z_-]*(64-)?(?=\\d)|(?<=\\d)[+.-](?!x$)[a-z].*", 0), "");
    substitute(&range, REGEX("!=\\s*[\\w.*]+|(?<=\\d)(\\+[\\w.-]+|-?p\\d+|\\.[xX*](\\.[xX*])?)|\\bv(?=\\d)", 0), "");
    substitute(&range, REGEX("(?:~=|~>)\\s*(\\d+\\.\\d+)(?![.\\d])", 0), "^\\1");
    if (g_str_equal(tool, "php"))
        substitute(&range, REGEX("~(\\d+\\.\\d+)(?![.\\d])", 0), "^\\1");
    /* Python's ">3.8" admits 3.8.1. */
    if (g_str_equal(tool, "python"))
        substitute(&range, REGEX(">(?!=)", 0), ">=");
    if (g_str_equal(tool, "java"))
        substitute(&range, REGEX("^(?:1\\.(?=[5-9]))?(\\d+)[\\d._]*$", 0), "\\1");
    substitute(&range, REGEX("~[=>]\\s*", 0), "~");
    substitute(&range, REGEX("={2,}\\s*|(?<=[<>=^~])\\s+", 0), "");
    substitute(&range, REGEX("\\s*\\|+\\s*", 0), " || ");
    substitute(&range, REGEX("[,\\s]+", 0), " ");
    return g_strstrip(range);
}

static char *range_of(const char *tool, const char *version, Rank rank)
{
    const char *codename = version + (MENTIONS(version, "^lts[/-]") ? strlen("lts/") : 0);
    for (size_t i = 0; i < G_N_ELEMENTS(node_releases); i++)
        if (g_ascii_strcasecmp(codename, node_releases[i][0]) == 0)
            return g_strdup(node_releases[i][1]);
    if (!MENTIONS(version, "^(|[*x]|node|ruby|(old)?stable.*|latest.*|current|system|default|lts(/\\*|/-\\d)?)$")) {
        g_autofree char *range = as_npm_range(tool, version);
        /* An old Poetry uses an interface that registries have dropped. The last of its series reads its files. */
        if (g_str_equal(tool, "poetry") && MATCHES(range, "^[=~]?1\\.[01](\\.\\d+)?$"))
            return g_strdup("1.8");
        if (MATCHES(range, "^[<>=^~]*\\d[\\d<>=^~|. -]*$"))
            return g_steal_pointer(&range);
        /* A pin stands as it is written, so that no other version can pass for it. npm is not chosen at all. */
        return rank == RANK_PIN && !MATCHES(tool, "^(p?npm|yarn)$") ? g_strdup(version) : NULL;
    }
    /* CI gets a recent release, and code that it passes may not build with a distribution's. */
    if (g_str_equal(tool, "rust") && g_str_has_prefix(version, "stable"))
        return g_strdup(">=1.85");
    return g_strdup(g_str_equal(tool, "node") && rank != RANK_PIN && MENTIONS(version, "^(l|current)") ? ">=22" : "*");
}

bool wish_add(GPtrArray *wishes, const char *tool, const char *version, Rank rank, Place place)
{
    g_autofree char *written = text_one_line(version ?: "", MAX_RANGE);
    char *range = range_of(tool, g_strstrip(written), rank);
    if (!range)
        return false;
    Wish *wish = g_new(Wish, 1);
    *wish = (Wish){{g_strdup(tool), range, origin_of(place)}, rank};
    bool needless = wishes->len >= MAX_WISHES;
    for (guint i = 0; i < wishes->len; i++) {
        const Wish *old = wishes->pdata[i];
        needless |= old->rank == rank && g_str_equal(old->tool.tool, tool) &&
                    (g_str_equal(range, "*") || g_str_equal(range, old->tool.range));
    }
    if (needless)
        recipe_tool_free(wish);
    else
        g_ptr_array_add(wishes, wish);
    return true;
}

/* What both allow; NULL if that is nothing, or too long to say. */
static char *intersect(const char *strong, const char *weak)
{
    g_autofree char *both = version_range_intersect(strong, weak);
    return both && strlen(both) <= MAX_RANGE ? g_steal_pointer(&both) : NULL;
}

static void narrow(Recipe *recipe, RecipeTool *settled, Rank rank, const Wish *wish)
{
    bool is_open = g_str_equal(settled->range, "*");
    /* A pin is not made more exact by CI, and a hint only fills a gap. */
    if (!is_open &&
        ((rank == RANK_PIN && wish->rank < RANK_MANIFEST) || (wish->rank == RANK_HINT && rank < RANK_MANIFEST)))
        return;
    char *range = intersect(settled->range, wish->tool.range);
    if (!range && wish->rank == RANK_INNER_PIN) {
        g_autofree char *reason =
            g_strdup_printf("it asks for %s %s, but one version serves the whole repository: %s, going by %s",
                            settled->tool, wish->tool.range, settled->range, settled->origin.file);
        note_add(recipe->notes, place_of(wish->tool.origin), "", reason, false);
    }
    if (!range)
        return;
    if (!g_str_equal(range, settled->range) && g_str_equal(range, wish->tool.range)) {
        g_free(settled->origin.file);
        settled->origin = origin_of(place_of(wish->tool.origin));
    }
    g_free(settled->range);
    settled->range = range;
}

static int strongest_first(const void *left, const void *right)
{
    const Wish *one = *(Wish *const *)left, *other = *(Wish *const *)right;
    int open = g_str_equal(one->tool.range, "*") - g_str_equal(other->tool.range, "*");
    return open ?: (int)one->rank - (int)other->rank;
}

void wishes_settle(GPtrArray *wishes, Recipe *recipe)
{
    g_ptr_array_sort(wishes, strongest_first);
    for (guint i = 0; i < wishes->len; i++) {
        const Wish *first = wishes->pdata[i];
        if (recipe_find_tool(recipe, first->tool.tool))
            continue;
        RecipeTool *settled = g_new(RecipeTool, 1);
        *settled = (RecipeTool){g_strdup(first->tool.tool), g_strdup(first->tool.range),
                                origin_of(place_of(first->tool.origin))};
        g_ptr_array_add(recipe->tools, settled);
        for (guint j = i + 1; j < wishes->len; j++)
            if (g_str_equal(((const Wish *)wishes->pdata[j])->tool.tool, settled->tool))
                narrow(recipe, settled, first->rank, wishes->pdata[j]);
    }
}
