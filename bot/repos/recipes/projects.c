#include "bot/repos/recipes/projects.h"

#include <string.h>

/* What lies in these is a sample, a copy or a side line, not what the repository builds. */
static const char *const skipped_folders[] = {
    "__fixtures__", "__tests__", "bench",       "benchmark", "benchmarks", "demo",         "demos",      "deps",
    "doc",          "docs",      "example",     "examples",  "extern",     "external",     "fixture",    "fixtures",
    "fuzz",         "sample",    "samples",     "template",  "templates",  "node_modules", "playground", "test",
    "testdata",     "tests",     "third_party", "vendor",    NULL};

static void project_free(void *data)
{
    Project *project = data;
    g_free(project->folder);
    g_free(project);
}

static int depth(const char *folder)
{
    int levels = !g_str_equal(folder, ".");
    for (const char *slash = folder; (slash = strchr(slash, '/')); slash++)
        levels++;
    return levels;
}

bool project_may_be_in(const char *folder)
{
    if (g_str_equal(folder, "."))
        return true;
    g_auto(GStrv) names = g_strsplit(folder, "/", -1);
    for (char **name = names; *name; name++)
        if (**name == '.' || g_strv_contains(skipped_folders, *name))
            return false;
    return depth(folder) <= PROJECT_MAX_DEPTH;
}

static int shallowest_first(const void *left, const void *right, void *data G_GNUC_UNUSED)
{
    int deeper = depth(left) - depth(right);
    return deeper ? deeper : strcmp(left, right);
}

static void names_free(void *names)
{
    g_ptr_array_unref(names);
}

/* From each folder to the names in it, as a NULL-terminated GPtrArray. */
static GTree *group_by_folder(const char *const *paths)
{
    GTree *folders = g_tree_new_full(shallowest_first, NULL, g_free, names_free);
    for (; *paths; paths++) {
        g_autofree char *folder = g_path_get_dirname(*paths);
        if (!**paths || !project_may_be_in(folder))
            continue;
        if (!g_tree_lookup(folders, folder))
            g_tree_insert(folders, g_strdup(folder), g_ptr_array_new_null_terminated(1, g_free, TRUE));
        g_ptr_array_add(g_tree_lookup(folders, folder), g_path_get_basename(*paths));
    }
    return folders;
}

static bool has_any(const char *const *names, const char *const *wanted)
{
    for (; *wanted; wanted++)
        if (g_strv_contains(names, *wanted))
            return true;
    return false;
}

static bool matches(const Ecosystem *ecosystem, const char *const *names)
{
    g_autofree char *named = g_strconcat("@", ecosystem->name, NULL);
    return has_any(names, ecosystem->markers) &&
           (!ecosystem->needs_lock || has_any(names, ecosystem->locks) || g_strv_contains(names, named));
}

static const Ecosystem *first_match(const char *family, const char *const *names)
{
    for (size_t i = 0; i < ecosystem_count; i++)
        if (g_str_equal(ecosystems[i].family, family) && matches(&ecosystems[i], names))
            return &ecosystems[i];
    return NULL;
}

static bool encloses(const char *outer, const char *inner)
{
    return g_str_equal(outer, ".") || (g_str_has_prefix(inner, outer) && inner[strlen(outer)] == '/');
}

static const Project *nearest_enclosing(const GPtrArray *projects, const char *family, const char *folder)
{
    for (guint i = projects->len; i-- > 0;) {
        const Project *project = projects->pdata[i];
        if (!project->owner && g_str_equal(project->ecosystem->family, family) && encloses(project->folder, folder))
            return project;
    }
    return NULL;
}

static void add_family(GPtrArray *projects, GTree *folders, const char *family)
{
    for (GTreeNode *node = g_tree_node_first(folders); node; node = g_tree_node_next(node)) {
        const char *folder = g_tree_node_key(node);
        const char *const *names = (const char *const *)((GPtrArray *)g_tree_node_value(node))->pdata;
        const Ecosystem *ecosystem = first_match(family, names);
        if (!ecosystem)
            continue;
        /* A lock file of its own makes a folder independent of what encloses it. */
        const Project *owner = has_any(names, ecosystem->locks) ? NULL : nearest_enclosing(projects, family, folder);
        Project *project = g_new(Project, 1);
        *project = (Project){g_strdup(folder), owner ? owner->ecosystem : ecosystem, owner};
        g_ptr_array_add(projects, project);
    }
}

static bool is_first_of_family(size_t row)
{
    for (size_t i = 0; i < row; i++)
        if (g_str_equal(ecosystems[i].family, ecosystems[row].family))
            return false;
    return true;
}

GPtrArray *projects_find(const char *const *paths)
{
    g_autoptr(GTree) folders = group_by_folder(paths);
    GPtrArray *projects = g_ptr_array_new_with_free_func(project_free);
    for (size_t row = 0; row < ecosystem_count; row++)
        if (is_first_of_family(row))
            add_family(projects, folders, ecosystems[row].family);
    return projects;
}
