#include "bot/repos/tree.h"

#include <limits.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/path.h"
#include "bot/store/files.h"
#include "git/repo/results.h"

enum { JOB_TIMEOUT_S = 180 };

char *tree_resolve(const Source *source, const char *ref, GError **error)
{
    Start start;
    if (!source_find_start(source, ref, &start, error))
        return NULL;
    return start.commit ? g_strdup(start.commit)
                        : or_null(fail(error, ERROR_NOT_FOUND, "%s is empty", source->grant->name));
}

Tree *tree_open(Repos *repos, const char *agent, const char *repo, const char *ref, Wait wait, GError **error)
{
    g_autoptr(Tree) tree = g_new0(Tree, 1);
    tree->source = source_open(repos, (Grantee){.agent = agent}, repo, false, wait, error);
    if (tree->source && source_refresh(tree->source, 0, wait, error))
        tree->commit = tree_resolve(tree->source, ref, error);
    return tree->commit ? g_steal_pointer(&tree) : NULL;
}

void tree_free(Tree *tree)
{
    if (!tree)
        return;
    source_free(tree->source);
    g_free(tree->commit);
    g_free(tree->base);
    json_decref(tree->changes);
    row_free(tree->row);
    g_free(tree);
}

/* Writes the changed files one after another, and returns where each lies. */
static json_t *hand_over_changes(const Tree *tree, int fd, GError **error)
{
    json_auto_t *places = json_array();
    size_t offset = 0;
    const char *path = NULL;
    json_t *id = NULL;
    json_object_foreach (tree->changes, path, id) {
        json_t *place = json_pack("{s:s, s:I}", "path", path, "offset", (json_int_t)offset);
        json_array_append_new(places, place);
        if (json_is_null(id))
            continue;
        g_autoptr(GBytes) content = files_read(tree->source->repos->store, json_string_value(id), error);
        if (!content || !fd_write_all(fd, g_bytes_get_data(content, NULL), g_bytes_get_size(content), error))
            return NULL;
        json_object_set_new(place, "size", json_integer((json_int_t)g_bytes_get_size(content)));
        offset += g_bytes_get_size(content);
    }
    return json_steal(&places);
}

json_t *tree_run(const Tree *tree, const char *op, const char *path, json_t *args, int *output, Wait wait,
                 GError **error)
{
    auto_fd int fd = files_open_temporary(tree->source->repos->store, error);
    if (fd < 0)
        return NULL;
    json_t *changes = hand_over_changes(tree, fd, error);
    if (!changes)
        return NULL;
    json_auto_t *all = json_pack("{s:s?, s:s, s:o}", "commit", tree->commit, "path", path, "changes", changes);
    json_object_update_missing(all, args);
    /* Blame cannot report its progress. */
    RepoJob job = {.op = op, .args = all, .file = &fd, .slack_s = JOB_TIMEOUT_S};
    json_t *result = source_run(tree->source, job, wait_within(wait, JOB_TIMEOUT_S), error);
    if (result && output && lseek(fd, 0, SEEK_SET) == 0)
        *output = fd_steal(&fd);
    return result;
}

char *tree_respell(const Tree *tree, const char *path, Wait wait, GError **error)
{
    if (!path_has_other_spellings(path))
        return g_strdup(path);
    json_auto_t *found = tree_run(tree, "respell", path, NULL, NULL, wait, error);
    return found ? g_strdup(json_require_text(found, "path", error)) : NULL;
}

json_t *tree_list(const Tree *tree, const char *path, Wait wait, GError **error)
{
    json_auto_t *args = json_pack("{s:b}", "recursive", true);
    json_auto_t *listed = tree_run(tree, "list", path, args, NULL, wait, error);
    json_t *entries = NULL;
    bool cut = false;
    if (!listed || !result_parse_list(listed, &entries, &cut, error))
        return NULL;
    if (cut)
        return or_null(fail(error, ERROR_TOO_LARGE, "'%s' holds too many files", path));
    return json_incref(entries);
}

int tree_open_file(const Tree *tree, const char *path, size_t limit, Wait wait, GError **error)
{
    json_auto_t *args = json_pack("{s:I}", "limit", (json_int_t)limit);
    auto_fd int fd = -1;
    json_auto_t *found =
        *path ? tree_run(tree, "read", path, args, &fd, wait, error) : json_pack("{s:s}", "kind", "folder");
    const char *kind = NULL;
    if (!found || !result_parse_read(found, &kind, error))
        return -1;
    if (g_str_equal(kind, "file") || g_str_equal(kind, "executable"))
        return fd_steal(&fd);
    g_autoptr(GBytes) target = g_str_equal(kind, "link") ? fd_read_all(fd, PATH_MAX, NULL) : NULL;
    fail(error, ERROR_INVALID, "'%s' is a %s%s%.300s" NEXT_STEP "Name an ordinary file; list_files shows them.", path,
         kind, target ? " to " : "", target ? (const char *)g_bytes_get_data(target, NULL) : "");
    return -1;
}

GBytes *tree_read(const Tree *tree, const char *path, size_t limit, Wait wait, GError **error)
{
    auto_fd int fd = tree_open_file(tree, path, limit, wait, error);
    return fd < 0 ? NULL : fd_read_all(fd, limit, error);
}
