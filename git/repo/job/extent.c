#include "git/repo/job/extent.h"

#include <string.h>

enum { MAX_PATHS = 2000000, MAX_PATH_BYTES = 4096 };

typedef struct {
    git_oid id;
    size_t paths, longest;
} Extent;

static int compare_ids(const void *one, const void *other, void *data G_GNUC_UNUSED)
{
    return git_oid_cmp(one, other);
}

GTree *extents_new(void)
{
    return g_tree_new_full(compare_ids, NULL, NULL, g_free);
}

static bool is_within_limits(size_t paths, size_t longest, GError **error)
{
    if (paths > MAX_PATHS)
        fail(error, ERROR_TOO_LARGE, "a commit has more than %d files and folders", MAX_PATHS);
    else if (longest > MAX_PATH_BYTES)
        fail(error, ERROR_TOO_LARGE, "a commit has a path of more than %d bytes", MAX_PATH_BYTES);
    else
        return true;
    return fail_next_step(error, "Rewrite the commits without them, then push again.");
}

/* `above` is the length of the tree's own path. */
// NOLINTNEXTLINE(misc-no-recursion): MAX_PATH_BYTES bounds it
static const Extent *measure(GTree *extents, git_repository *repository, const git_oid *id, size_t above,
                             GError **error)
{
    const Extent *known = g_tree_lookup(extents, id);
    if (known)
        return known;

    g_autoptr(git_tree) tree = NULL;
    if (!is_within_limits(0, above, error) ||
        !job_check(git_tree_lookup(&tree, repository, id), "reading a pushed commit", error))
        return NULL;
    job_heartbeat();
    Extent extent = {.id = *id};
    for (size_t i = 0; i < git_tree_entrycount(tree); i++) {
        const git_tree_entry *entry = git_tree_entry_byindex(tree, i);
        bool is_folder = git_tree_entry_type(entry) == GIT_OBJECT_TREE;
        size_t length = strlen(git_tree_entry_name(entry)) + is_folder;
        const Extent *inner =
            is_folder ? measure(extents, repository, git_tree_entry_id(entry), above + length, error) : &(Extent){0};
        if (!inner)
            return NULL;
        extent.paths += 1 + inner->paths;
        extent.longest = MAX(extent.longest, length + inner->longest);
        if (!is_within_limits(extent.paths, extent.longest, error))
            return NULL;
    }
    Extent *kept = g_memdup2(&extent, sizeof extent);
    g_tree_insert(extents, &kept->id, kept);
    return kept;
}

bool extent_check(GTree *extents, git_repository *repository, const git_oid *tree, GError **error)
{
    return measure(extents, repository, tree, 0, error) != NULL;
}
