/* A commit made from a view's changes, as a pack for the gate. */
#include "base/json.h"
#include "git/repo/job/ignore.h"
#include "git/repo/job/tree_diff.h"
#include "git/repo/job/view.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(git_index, git_index_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(git_index_conflict_iterator, git_index_conflict_iterator_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(git_signature, git_signature_free)

static bool fail_conflict(git_index *merged, GError **error)
{
    g_autoptr(git_index_conflict_iterator) conflicts = NULL;
    const git_index_entry *sides[3] = {0};
    if (git_index_conflict_iterator_new(&conflicts, merged) == 0)
        git_index_conflict_next(&sides[0], &sides[1], &sides[2], conflicts);
    const git_index_entry *named = sides[0] ?: sides[1] ?: sides[2];
    return fail(error, ERROR_CONFLICT,
                "the branch has moved on, and its changes to %.300s clash with yours" NEXT_STEP
                "Open the repository again with `discard`, and make the change anew.",
                named ? named->path : "a file");
}

/* Carries the changes over to a newer commit, which becomes the view's. */
static bool move_onto(View *view, const char *onto, GError **error)
{
    g_autoptr(git_commit) tip = view_find_commit(view, onto, error);
    if (!tip || (view->commit && git_oid_equal(git_commit_id(tip), git_commit_id(view->commit))))
        return tip != NULL;
    g_autoptr(git_tree) ancestor = NULL;
    g_autoptr(git_tree) theirs = NULL;
    g_autoptr(git_index) merged = NULL;
    if ((view->commit && !job_check(git_commit_tree(&ancestor, view->commit), "reading a tree", error)) ||
        !job_check(git_commit_tree(&theirs, tip), "reading a tree", error) ||
        !job_check(git_merge_trees(&merged, view->repository, ancestor, view->tree, theirs, NULL), "merging", error))
        return false;
    if (git_index_has_conflicts(merged))
        return fail_conflict(merged, error);
    git_oid id;
    g_clear_pointer(&view->tree, git_tree_free);
    git_commit_free(view->commit);
    view->commit = g_steal_pointer(&tip);
    return job_check(git_index_write_tree_to(&id, merged, view->repository), "merging", error) &&
           job_check(git_tree_lookup(&view->tree, view->repository, &id), "merging", error);
}

static bool write_pack(const View *view, const git_oid *commit, json_int_t *size, GError **error)
{
    g_autoptr(git_packbuilder) builder = NULL;
    g_autoptr(git_revwalk) walk = NULL;
    g_auto(git_buf) pack = {0};
    int out = REPO_JOB_FILE;
    bool written =
        job_check(git_packbuilder_new(&builder, view->repository), "packing", error) &&
        job_check(git_revwalk_new(&walk, view->repository), "packing", error) &&
        job_check(git_revwalk_push(walk, commit), "packing", error) &&
        (!view->commit || job_check(git_revwalk_hide(walk, git_commit_id(view->commit)), "packing", error)) &&
        job_check(git_packbuilder_insert_walk(builder, walk), "packing", error) &&
        job_check(git_packbuilder_write_buf(&pack, builder), "packing", error) && view_reset_file(error) &&
        job_write(&out, pack.ptr, pack.size, error);
    *size = (json_int_t)pack.size;
    return written;
}

/* Takes the new files that git ignores out of the view. Adds each changed path to one of the two arrays. */
static bool sort_changes(View *view, json_t *committed, json_t *ignored, GError **error)
{
    g_autoptr(git_tree) before = NULL;
    if (view->commit && !job_check(git_commit_tree(&before, view->commit), "reading a tree", error))
        return false;
    git_diff_options options = {.version = GIT_DIFF_OPTIONS_VERSION, .flags = GIT_DIFF_INCLUDE_TYPECHANGE};
    g_autoptr(git_diff) diff = tree_diff(view->repository, before, view->tree, &options, error);
    g_autoptr(GArray) removals = g_array_new(FALSE, FALSE, sizeof(git_tree_update));
    for (size_t i = 0; diff && i < git_diff_num_deltas(diff); i++) {
        const git_diff_delta *delta = git_diff_get_delta(diff, i);
        git_tree_update removal = {.action = GIT_TREE_UPDATE_REMOVE, .path = delta->new_file.path};
        bool is_ignored = false;
        if (delta->status == GIT_DELTA_ADDED &&
            !ignore_check(view->repository, view->tree, removal.path, &is_ignored, error))
            return false;
        json_array_append_new(is_ignored ? ignored : committed, json_text(removal.path));
        if (is_ignored)
            g_array_append_val(removals, removal);
    }
    if (!diff || removals->len == 0)
        return diff != NULL;
    git_oid id;
    g_autoptr(git_tree) whole = g_steal_pointer(&view->tree);
    return job_check(git_tree_create_updated(&id, view->repository, whole, removals->len,
                                             (const git_tree_update *)removals->data),
                     "making a tree", error) &&
           job_check(git_tree_lookup(&view->tree, view->repository, &id), "making a tree", error);
}

typedef struct {
    const char *onto, *message, *name, *email, *committer_email, *signature;
    int64_t time;
} ComposeArgs;

static bool write_commit(const View *view, const ComposeArgs *args, git_buf *text, git_oid *id, GError **error)
{
    g_autoptr(git_signature) author = NULL;
    g_autoptr(git_signature) committer = NULL;
    const git_commit *parents[] = {view->commit};
    const char *doing = "committing";
    return job_check(git_signature_new(&author, args->name, args->email, args->time, 0), doing, error) &&
           job_check(git_signature_new(&committer, args->name, args->committer_email ?: args->email, args->time, 0),
                     doing, error) &&
           job_check(git_commit_create_buffer(text, view->repository, author, committer, NULL, args->message,
                                              view->tree, view->commit ? 1 : 0, parents),
                     doing, error) &&
           job_check(git_commit_create_with_signature(id, view->repository, text->ptr, args->signature, NULL), doing,
                     error);
}

json_t *job_compose(const Job *job, GError **error)
{
    g_auto(View) view = {0};
    ComposeArgs args = {0};
    if (!members_parse(job->args,
                       MEMBERS({"onto", .optional = true, .text = &args.onto}, {"message", .text = &args.message},
                               {"name", .text = &args.name}, {"email", .text = &args.email},
                               {"time", .size = &args.time},
                               {"committer_email", .optional = true, .text = &args.committer_email},
                               {"signature", .optional = true, .text = &args.signature}),
                       error) ||
        !view_open(&view, job, error) || (args.onto && !move_onto(&view, args.onto, error)))
        return NULL;
    json_auto_t *committed = json_array(), *ignored = json_array();
    if (!sort_changes(&view, committed, ignored, error))
        return NULL;
    if (json_array_size(committed) == 0)
        return json_pack("{s:n, s:i, s:O, s:O}", "commit", "pack_size", 0, "committed", committed, "ignored", ignored);

    g_auto(git_buf) text = GIT_BUF_INIT;
    git_oid id;
    json_int_t size = 0;
    if (!write_commit(&view, &args, &text, &id, error) || !write_pack(&view, &id, &size, error))
        return NULL;
    return json_pack("{s:s, s:s, s:I, s:O, s:O}", "commit", git_oid_tostr_s(&id), "text", text.ptr, "pack_size", size,
                     "committed", committed, "ignored", ignored);
}
