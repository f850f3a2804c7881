#include "git/repo/job/tree_files.h"

#include "git/repo/job/find.h"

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

RepoFiles tree_files(View *view)
{
    return (RepoFiles){view, read_file, list_folder};
}
