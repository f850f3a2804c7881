#include "bot/repos/recipes/projects.h"

#include <fnmatch.h>
#include <string.h>

static void project_free(void *data)
{
    Project *project = data;
    g_free(project->folder);
    g_strfreev(project->names);
    g_free(project);
}

static int depth(const char *folder)
{
    int levels = !g_str_equal(folder, ".");
    for (const char *slash = folder; (slash = strchr(slash, '/')); slash++)
        levels++;
    return levels;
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

static const char *first_named(const char *const *names, const char *const *globs)
{
    for (; *globs; globs++)
        for (const char *const *name = names; *name; name++)
            if (fnmatch(*globs, *name, 0) == 0)
                return *name;
    return NULL;
}

static const Ecosystem *first_match(const char *family, const char *const *names, bool with_asides)
{
    for (const Ecosystem *row = ecosystems; row < ecosystems + ecosystem_count; row++)
        if (g_str_equal(row->family, family) && first_named(names, row->markers) && survey_holds(row->when, names) &&
            (with_asides || !row->aside_if || !survey_holds(row->aside_if, names)))
            return row;
    return NULL;
}

bool folder_encloses(const char *outer, const char *inner)
{
    return g_str_equal(outer, ".") || (g_str_has_prefix(inner, outer) && strchr("/", inner[strlen(outer)]));
}

static const Project *nearest_enclosing(const GPtrArray *projects, const char *family, const char *folder)
{
    for (guint i = projects->len; i-- > 0;) {
        const Project *project = projects->pdata[i];
        if (!project->owner && g_str_equal(project->ecosystem->family, family) &&
            folder_encloses(project->folder, folder))
            return project;
    }
    return NULL;
}

static void add_family(GPtrArray *projects, GTree *folders, const char *family, bool with_asides)
{
    for (GTreeNode *node = g_tree_node_first(folders); node; node = g_tree_node_next(node)) {
        const char *folder = g_tree_node_key(node);
        const char *const *names = (const char *const *)((GPtrArray *)g_tree_node_value(node))->pdata;
        const Ecosystem *ecosystem = first_match(family, names, with_asides);
        /* A site of documents often takes longer to install than all the rest. */
        if (!ecosystem || (!with_asides && depth(folder) > 0 && survey_holds("@docs-site !@test-script", names)))
            continue;
        /* A lock file of its own makes a folder independent of what encloses it. */
        const Project *owner =
            first_named(names, ecosystem->locks) ? NULL : nearest_enclosing(projects, family, folder);
        Project *project = g_new(Project, 1);
        *project = (Project){g_strdup(folder), owner ? owner->ecosystem : ecosystem, owner,
                             .names = g_strdupv((char **)names)};
        project->marker = first_named((const char *const *)project->names, ecosystem->markers);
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
    for (int with_asides = false; with_asides <= true && projects->len == 0; with_asides++)
        for (size_t row = 0; row < ecosystem_count; row++)
            if (is_first_of_family(row))
                add_family(projects, folders, ecosystems[row].family, with_asides);
    return projects;
}
