#include "git/repo/job/tree_diff.h"

#include <string.h>

/* Deeper folders go to libgit2 whole. */
enum { MAX_DEPTH = 64 };

typedef struct {
    git_oid before, after;
} TreePair;

/* In git's own format, since libgit2's tree builder refuses the unsafe names that the gate must get to see. */
static void append_entry(GString *tree, const git_tree_entry *entry, const git_oid *id)
{
    g_string_append_printf(tree, "%o %s%c", git_tree_entry_filemode_raw(entry), git_tree_entry_name(entry), '\0');
    g_string_append_len(tree, (const char *)id->id, GIT_OID_RAWSZ);
}

static bool write_tree(git_repository *repository, const GString *tree, git_oid *id, GError **error)
{
    g_autoptr(git_odb) objects = NULL;
    return job_check(git_repository_odb(&objects, repository), "comparing", error) &&
           job_check(git_odb_write(id, objects, tree->str, tree->len, GIT_OBJECT_TREE), "comparing", error);
}

static bool is_folder(const git_tree_entry *entry)
{
    return git_tree_entry_type(entry) == GIT_OBJECT_TREE;
}

/* Replaces both trees with copies that lack the entries which they share. */
// NOLINTNEXTLINE(misc-no-recursion): MAX_DEPTH bounds it
static bool drop_shared(git_repository *repository, TreePair *pair, int depth, GError **error)
{
    g_autoptr(git_tree) before = NULL;
    g_autoptr(git_tree) after = NULL;
    if (!job_check(git_tree_lookup(&before, repository, &pair->before), "reading a tree", error) ||
        !job_check(git_tree_lookup(&after, repository, &pair->after), "reading a tree", error))
        return false;
    job_heartbeat();
    g_autoptr(GString) old_rest = g_string_new(NULL);
    g_autoptr(GString) new_rest = g_string_new(NULL);
    for (size_t i = 0, j = 0; i < git_tree_entrycount(before) || j < git_tree_entrycount(after);) {
        const git_tree_entry *old = git_tree_entry_byindex(before, i), *new = git_tree_entry_byindex(after, j);
        int order = !old ? 1 : !new ? -1 : git_tree_entry_cmp(old, new);
        i += order <= 0;
        j += order >= 0;
        TreePair inner = {*git_tree_entry_id(old ?: new), *git_tree_entry_id(new ?: old)};
        if (order == 0 && git_oid_equal(&inner.before, &inner.after) &&
            git_tree_entry_filemode_raw(old) == git_tree_entry_filemode_raw(new))
            continue;
        if (order == 0 && is_folder(old) && is_folder(new) && depth < MAX_DEPTH &&
            !drop_shared(repository, &inner, depth + 1, error))
            return false;
        if (order <= 0)
            append_entry(old_rest, old, &inner.before);
        if (order >= 0)
            append_entry(new_rest, new, &inner.after);
    }
    return write_tree(repository, old_rest, &pair->before, error) &&
           write_tree(repository, new_rest, &pair->after, error);
}

git_diff *tree_diff(git_repository *repository, git_tree *before, git_tree *after, const git_diff_options *options,
                    GError **error)
{
    g_autoptr(git_tree) old_rest = NULL;
    g_autoptr(git_tree) new_rest = NULL;
    if (before) {
        TreePair pair = {*git_tree_id(before), *git_tree_id(after)};
        if (!drop_shared(repository, &pair, 0, error) ||
            !job_check(git_tree_lookup(&old_rest, repository, &pair.before), "comparing", error) ||
            !job_check(git_tree_lookup(&new_rest, repository, &pair.after), "comparing", error))
            return NULL;
    }
    git_diff *diff = NULL;
    job_check(git_diff_tree_to_tree(&diff, repository, old_rest, new_rest ?: after, options), "comparing", error);
    return diff;
}
