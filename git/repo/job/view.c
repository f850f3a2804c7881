#include "git/repo/job/view.h"

#include <errno.h>
#include <unistd.h>

#include "base/text.h"
#include "base/token.h"
#include "git/repo/job/content.h"

git_commit *view_find_commit(const View *view, const char *id, GError **error)
{
    git_oid prefix;
    g_autoptr(git_object) object = NULL;
    git_object *commit = NULL;
    if (git_oid_fromstrp(&prefix, id) < 0 ||
        git_object_lookup_prefix(&object, view->repository, &prefix, strlen(id), GIT_OBJECT_ANY) < 0 ||
        git_object_peel(&commit, object, GIT_OBJECT_COMMIT) < 0)
        fail(error, ERROR_NOT_FOUND, "no branch or tag has a single commit that begins with %.64s", id);
    return (git_commit *)commit;
}

static bool append_piece(void *content, const char *piece, size_t size, GError **error G_GNUC_UNUSED)
{
    g_string_append_len(content, piece, (gssize)size);
    return true;
}

typedef struct {
    const char *path;
    int64_t offset, size; /* in the job's file; the size is -1 for a removal */
} Change;

static bool apply_change(View *view, const Change *change, GError **error)
{
    git_tree_update update = {.action = GIT_TREE_UPDATE_REMOVE, .path = change->path};
    if (content_is_unsafe_path(update.path))
        return fail(error, ERROR_INVALID, "git cannot hold a file named '%.300s'", update.path);
    g_autoptr(git_tree_entry) old = NULL;
    git_tree_entry_bypath(&old, view->tree, update.path);
    if (change->size >= 0) {
        g_autoptr(GString) content = g_string_new(NULL);
        update.action = GIT_TREE_UPDATE_UPSERT;
        /* What takes the place of a removed link is a file. */
        if (old && git_tree_entry_filemode(old) == GIT_FILEMODE_LINK)
            g_clear_pointer(&old, git_tree_entry_free);
        update.filemode = old ? git_tree_entry_filemode(old) : GIT_FILEMODE_BLOB;
        if (!job_stream(REPO_JOB_FILE, change->offset, change->size, append_piece, content, error) ||
            !job_check(git_blob_create_from_buffer(&update.id, view->repository, content->str, content->len),
                       update.path, error))
            return false;
        if (!old && g_str_has_prefix(content->str, "#!"))
            update.filemode = GIT_FILEMODE_BLOB_EXECUTABLE;
    } else if (!old) {
        return true;
    }
    git_oid id;
    if (git_tree_create_updated(&id, view->repository, view->tree, 1, &update) < 0)
        return fail(error, ERROR_INVALID, "git cannot hold a file at '%.300s': %s", update.path,
                    git_error_last()->message);
    g_clear_pointer(&view->tree, git_tree_free);
    return job_check(git_tree_lookup(&view->tree, view->repository, &id), "reading a tree", error);
}

static bool open_tree(View *view, const char *commit, GError **error)
{
    if (commit) {
        view->commit = view_find_commit(view, commit, error);
        return view->commit && job_check(git_commit_tree(&view->tree, view->commit), "reading a tree", error);
    }
    g_autoptr(git_odb) objects = NULL;
    git_oid empty;
    return job_check(git_repository_odb(&objects, view->repository), "opening the objects", error) &&
           job_check(git_odb_write(&empty, objects, "", 0, GIT_OBJECT_TREE), "making a tree", error) &&
           job_check(git_tree_lookup(&view->tree, view->repository, &empty), "making a tree", error);
}

static bool apply_changes(View *view, const json_t *changes, bool removals, GError **error)
{
    for (size_t i = 0; i < json_array_size(changes); i++) {
        Change change = {.size = -1};
        if (!members_parse(json_array_get(changes, i),
                           MEMBERS({"path", .text = &change.path}, {"offset", .size = &change.offset},
                                   {"size", .optional = true, .size = &change.size}),
                           error) ||
            ((change.size < 0) == removals && !apply_change(view, &change, error)))
            return false;
    }
    return true;
}

bool view_open(View *view, const Job *job, GError **error)
{
    const char *commit = NULL;
    json_t *changes = NULL;
    if (!members_parse(job->args,
                       MEMBERS({"commit", .optional = true, .text = &commit}, {"path", .text = &view->path},
                               {"changes", .array = &changes}),
                       error))
        return false;
    view->repository = job_open(job->mirror, error);
    /* Removals first, so that a folder may take the place of a file. */
    return view->repository && job_keep_writes_in_memory(view->repository, error) && open_tree(view, commit, error) &&
           apply_changes(view, changes, true, error) && apply_changes(view, changes, false, error);
}

void view_clear(View *view)
{
    git_tree_free(view->tree);
    git_commit_free(view->commit);
    git_repository_free(view->repository);
}

git_tree_entry *view_entry(const View *view, GError **error)
{
    git_tree_entry *entry = NULL;
    if (git_tree_entry_bypath(&entry, view->tree, view->path) < 0)
        fail(error, ERROR_NOT_FOUND, "there is no '%.300s' in the repository", view->path);
    return entry;
}

bool view_reset_file(GError **error)
{
    return (ftruncate(REPO_JOB_FILE, 0) == 0 && lseek(REPO_JOB_FILE, 0, SEEK_SET) == 0) ||
           fail_errno(error, errno, "emptying the job's file");
}

json_t *view_result_take(char *text)
{
    g_autofree char *owned = text;
    return json_pack("{s:o}", "text", json_text(owned));
}

json_t *view_text(GString *text, const char *if_empty, const char *if_cut)
{
    bool is_cut = text->len >= VIEW_MAX_TEXT;
    g_autofree char *whole = text_from_bytes(text->str, text->len);
    g_autofree char *masked = token_mask_excerpts(whole);
    g_string_assign(text, masked);
    if (is_cut)
        g_string_append_printf(g_string_truncate(text, VIEW_MAX_TEXT), "\n[%s]\n", if_cut);
    g_autofree char *valid = text_from_bytes(text->str, text->len);
    return json_pack("{s:s}", "text", *valid ? valid : if_empty);
}
