/* Reads the recipe that a commit declares. */
#include <string.h>

#include "git/repo/job/tree_files.h"
#include "workspace/lanes/survey.h"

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
    return tree_files(view).read(view, path, NULL);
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
    const RepoFiles files = tree_files(&view);
    g_autoptr(Recipe) recipe = declared_read(&files, json_get_text(job->args, "ci_path", NULL));
    return add_survey(&view, recipe, error) ? recipe_to_json(recipe) : NULL;
}
