/* Gives the readers of declarations a tree's files. */
#include <string.h>

#include "declared/declared.h"
#include "git/repo/job/find.h"
#include "workspace/lanes/survey.h"

static GBytes *read_file(void *view, const char *path, GError **error)
{
    return find_file(view, &(FileSearch){path, .limit = DECLARED_MAX_FILE}, NULL, error);
}

static GStrv list_folder(void *data, const char *folder)
{
    const View *view = data;
    g_autoptr(git_tree_entry) entry = NULL;
    g_autoptr(git_tree) inner = NULL;
    if (git_tree_entry_bypath(&entry, view->tree, folder) == 0)
        git_tree_lookup(&inner, view->repository, git_tree_entry_id(entry));
    const git_tree *tree = g_str_equal(folder, ".") ? view->tree : inner;
    g_autoptr(GStrvBuilder) names = g_strv_builder_new();
    for (size_t i = 0; tree && i < git_tree_entrycount(tree); i++) {
        const git_tree_entry *child = git_tree_entry_byindex(tree, i);
        g_autofree char *name =
            g_strconcat(git_tree_entry_name(child), git_tree_entry_type(child) == GIT_OBJECT_BLOB ? "" : "/", NULL);
        if (g_utf8_validate(name, -1, NULL))
            g_strv_builder_add(names, name);
    }
    return g_strv_builder_end(names);
}

static int add_path(const char *folder, const git_tree_entry *entry, void *paths)
{
    job_heartbeat();
    g_autofree char *path = g_strconcat(folder, git_tree_entry_name(entry), NULL);
    if (git_tree_entry_type(entry) == GIT_OBJECT_BLOB && g_utf8_validate(path, -1, NULL))
        g_strv_builder_add(paths, path);
    return 0;
}

static GBytes *read_manifest(void *view, const char *path)
{
    return read_file(view, path, NULL);
}

/* The root's own, which is shown whole, is not among them. */
static GStrv find_guidance(GStrv paths)
{
    g_autoptr(GStrvBuilder) found = g_strv_builder_new();
    for (; *paths; paths++) {
        const char *name = strrchr(*paths, '/') ?: "";
        if ((g_ascii_strcasecmp(name, "/AGENTS.md") == 0 || g_ascii_strcasecmp(name, "/CLAUDE.md") == 0) &&
            !g_str_has_prefix(*paths, ".claude/"))
            g_strv_builder_add(found, *paths);
    }
    return g_strv_builder_end(found);
}

static bool add_survey(View *view, Recipe *recipe, GError **error)
{
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    if (!job_check(git_tree_walk(view->tree, GIT_TREEWALK_PRE, add_path, builder), "reading a tree", error))
        return false;
    g_auto(GStrv) paths = g_strv_builder_end(builder);
    g_strfreev(recipe->guidance);
    recipe->guidance = find_guidance(paths);
    g_strfreev(recipe->files);
    recipe->files = survey_files((const char *const *)paths, read_manifest, view);
    return true;
}

json_t *job_recipe(const Job *job, GError **error)
{
    g_auto(View) view = {0};
    if (!view_open(&view, job, error))
        return NULL;
    g_autoptr(Recipe) recipe = declared_read(&(RepoFiles){&view, read_file, list_folder});
    return add_survey(&view, recipe, error) ? recipe_to_json(recipe) : NULL;
}
