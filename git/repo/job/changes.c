/* What a branch changes, as a pull request would show it:
 *
 *   {"base": where it left `from`, if they share history, "count", "added", "removed",
 *    "files": [{"old", "new", "executable", "added": {NAME: lines}, "removed": {NAME: lines}}]}
 *
 * A file lacks the path of a side that it is not on. Its lines are counted for each {NAME: REGEX} of `patterns`. */
#include "base/text.h"
#include "git/repo/job/tree_diff.h"
#include "git/repo/job/view.h"

enum { MAX_FILES = 2000, MAX_PATH_BYTES = 300, MAX_LINE = 500 };

typedef struct {
    GHashTable *patterns; /* name to GRegex */
    json_t *files;
    json_t *file; /* the current one, or NULL if it is not listed */
    json_int_t count, added, removed;
} Tally;

static void set_path(json_t *file, const char *side, const git_diff_file *path)
{
    g_autofree char *clipped = text_clip(path->path, MAX_PATH_BYTES);
    if (path->flags & GIT_DIFF_FLAG_EXISTS)
        json_object_set_new(file, side, json_text(clipped));
    if (path->mode == GIT_FILEMODE_BLOB_EXECUTABLE)
        json_object_set_new(file, "executable", json_true());
}

static int on_file(const git_diff_delta *delta, float progress G_GNUC_UNUSED, void *data)
{
    Tally *tally = data;
    job_heartbeat();
    tally->file = tally->count++ < MAX_FILES ? json_object() : NULL;
    if (tally->file) {
        set_path(tally->file, "old", &delta->old_file);
        set_path(tally->file, "new", &delta->new_file);
        json_array_append_new(tally->files, tally->file);
    }
    return 0;
}

static int on_line(const git_diff_delta *delta G_GNUC_UNUSED, const git_diff_hunk *hunk G_GNUC_UNUSED,
                   const git_diff_line *line, void *data)
{
    Tally *tally = data;
    bool added = line->origin == GIT_DIFF_LINE_ADDITION;
    bool removed = line->origin == GIT_DIFF_LINE_DELETION;
    job_heartbeat();
    tally->added += added;
    tally->removed += removed;
    if (!tally->file || !(added || removed))
        return 0;
    g_autofree char *text = text_from_bytes(line->content, MIN(line->content_len, MAX_LINE));
    GHashTableIter patterns;
    g_hash_table_iter_init(&patterns, tally->patterns);
    for (void *name, *regex; g_hash_table_iter_next(&patterns, &name, &regex);) {
        if (!g_regex_match(regex, text, 0, NULL))
            continue;
        json_t *counts = json_ensure_object(tally->file, added ? "added" : "removed");
        json_object_set_new(counts, name, json_integer(json_get_int(counts, name, 0) + 1));
    }
    return 0;
}

static GHashTable *compile_patterns(json_t *given, GError **error)
{
    g_autoptr(GHashTable) patterns =
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_regex_unref);
    const char *name = NULL;
    json_t *pattern = NULL;
    json_object_foreach (given, name, pattern) {
        const char *text = json_require_text(given, name, error);
        GRegex *regex = text ? g_regex_new(text, 0, 0, error) : NULL;
        if (!regex)
            return NULL;
        g_hash_table_insert(patterns, (char *)name, regex);
    }
    return g_steal_pointer(&patterns);
}

static bool find_base(const View *view, const char *from, git_commit **base, GError **error)
{
    if (!from || !view->commit)
        return true;
    g_autoptr(git_commit) named = view_find_commit(view, from, error);
    if (!named)
        return false;
    git_oid id;
    int found = git_merge_base(&id, view->repository, git_commit_id(named), git_commit_id(view->commit));
    return found == GIT_ENOTFOUND ||
           (job_check(found, "finding the base", error) &&
            job_check(git_commit_lookup(base, view->repository, &id), "reading the base", error));
}

json_t *job_changes(const Job *job, GError **error)
{
    g_auto(View) view = {0};
    const char *from = NULL;
    json_t *given = NULL;
    if (!members_parse(job->args, MEMBERS({"from", .optional = true, .text = &from}, {"patterns", .object = &given}),
                       error))
        return NULL;
    g_autoptr(GHashTable) patterns = compile_patterns(given, error);
    g_autoptr(git_commit) base = NULL;
    g_autoptr(git_tree) base_tree = NULL;
    if (!patterns || !view_open(&view, job, error) || !find_base(&view, from, &base, error) ||
        (base && !job_check(git_commit_tree(&base_tree, base), "reading a tree", error)))
        return NULL;
    git_diff_options options = {.version = GIT_DIFF_OPTIONS_VERSION};
    git_diff_find_options renames = {.version = GIT_DIFF_FIND_OPTIONS_VERSION, .flags = GIT_DIFF_FIND_RENAMES};
    g_autoptr(git_diff) diff = tree_diff(view.repository, base_tree, view.tree, &options, error);
    json_auto_t *files = json_array();
    Tally tally = {.patterns = patterns, .files = files};
    if (!diff || !job_check(git_diff_find_similar(diff, &renames), "comparing", error) ||
        !job_check(git_diff_foreach(diff, on_file, NULL, NULL, on_line, &tally), "comparing", error))
        return NULL;
    return json_pack("{s:s*, s:I, s:I, s:I, s:O}", "base", base ? git_oid_tostr_s(git_commit_id(base)) : NULL, "count",
                     tally.count, "added", tally.added, "removed", tally.removed, "files", files);
}
