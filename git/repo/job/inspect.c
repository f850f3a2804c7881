/* Indexes a pushed pack in quarantine and reports on the commits that the remote lacks. It decides nothing.
 * git/repo/results.h lists the facts.
 *
 * Reading every new tree and blob also proves that the pack is complete. */
#include "base/fd.h"
#include "base/text.h"
#include "declared/gitlab/configuration.h"
#include "git/repo/job/ci_files.h"
#include "git/repo/job/content.h"
#include "git/repo/job/extent.h"
#include "git/repo/job/pack.h"
#include "git/repo/job/refs.h"
#include "git/repo/job/tree_diff.h"
#include "git/repo/job/tree_files.h"

enum { MAX_COMMITS = 10000, MAX_FINDINGS = 50, MAX_PATCH_BYTES = 1 << 20, MAX_LFS_OBJECTS = 10000 };

typedef struct {
    const char *commit, *old; /* `old` is the branch's tip on the remote, or NULL for a new branch */
    int64_t pack_size, max_file_bytes;
    const json_t *former; /* the tips that the thread pushed or saw since, or NULL */
    bool whole_patch, approved;
    GArray *known, *bases; /* of git_oid */
    const json_t *literals;
} InspectArgs;

static void inspect_args_clear(InspectArgs *args)
{
    g_clear_pointer(&args->known, g_array_unref);
    g_clear_pointer(&args->bases, g_array_unref);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(InspectArgs, inspect_args_clear)

static bool inspect_args_parse(const json_t *json, InspectArgs *args, GError **error)
{
    const json_t *known = NULL, *bases = NULL;
    if (!members_parse(json,
                       MEMBERS({"commit", .id = &args->commit}, {"old", .optional = true, .id = &args->old},
                               {"pack_size", .size = &args->pack_size},
                               {"max_file_bytes", .size = &args->max_file_bytes}, {"known", .ids = &known},
                               {"bases", .ids = &bases}, {"whole_patch", .optional = true, .flag = &args->whole_patch},
                               {"approved", .flag = &args->approved},
                               {"former", .optional = true, .ids = &args->former},
                               {"literals", .texts = &args->literals}),
                       error))
        return false;
    args->known = job_sorted_ids(known);
    args->bases = job_sorted_ids(bases);
    return true;
}

typedef struct {
    const InspectArgs *args;
    git_repository *repository;
    git_odb *objects;
    json_t *facts;
    GString *patch;
    GTree *extents;
    git_commit *tip;    /* the pushed one */
    git_commit *commit; /* the one being read */
    git_tree *tree;
    GTree *deleted;      /* that commit's deleted git_diff_file, each under its blob's id and under its base name */
    GPtrArray *included; /* of GRegex: the paths that GitLab's CI configuration reaches */
    json_t *marked;      /* has each path to which a commit of the push added conflict markers */
} Inspector;

static void report(Inspector *inspector, const char *list, const char *path, const char *what)
{
    json_t *findings = json_object_get(inspector->facts, list);
    g_autofree char *shown = text_one_line(path, 300);
    if (json_array_size(findings) < MAX_FINDINGS)
        json_array_append_new(findings,
                              json_pack("{s:s, s:s, s:s}", "commit", git_oid_tostr_s(git_commit_id(inspector->commit)),
                                        "path", shown, "what", what));
}

static void look_for_secret(Inspector *inspector, const char *path, Content now, Content before)
{
    size_t line = 0;
    const char *kind = content_find_secret(now, before, inspector->args->literals, &line);
    g_autofree char *what = kind ? g_strdup_printf("%s, on line %zu", kind, line) : NULL;
    if (what)
        report(inspector, "secrets", path, what);
}

static Content content_of(const git_blob *blob)
{
    return blob ? (Content){git_blob_rawcontent(blob), git_blob_rawsize(blob)} : (Content){0};
}

/* Its value for the path in that commit, or NULL. */
static const char *attribute(const Inspector *inspector, const git_oid *commit, const char *path, const char *name)
{
    const char *value = NULL;
    git_attr_options options = {
        .version = GIT_ATTR_OPTIONS_VERSION,
        .flags = GIT_ATTR_CHECK_INDEX_ONLY | GIT_ATTR_CHECK_NO_SYSTEM | GIT_ATTR_CHECK_INCLUDE_COMMIT,
        .attr_commit_id = *commit,
    };
    bool is_set = git_attr_get_ext(&value, inspector->repository, &options, path, name) == 0 &&
                  git_attr_value(value) == GIT_ATTR_VALUE_STRING;
    return is_set ? value : NULL;
}

static bool belongs_in_lfs(const Inspector *inspector, const char *path)
{
    return g_strcmp0(attribute(inspector, git_commit_id(inspector->commit), path, "filter"), "lfs") == 0;
}

static bool check_lfs(Inspector *inspector, const git_diff_file *file, Content content, GError **error)
{
    LfsPointer pointer;
    json_t *pointers = json_object_get(inspector->facts, "lfs");
    if (file->mode == GIT_FILEMODE_LINK || content.size == 0 || !belongs_in_lfs(inspector, file->path))
        return true;
    if (content_parse_lfs_pointer(content, &pointer))
        json_object_set_new(pointers, pointer.oid,
                            json_pack("{s:I, s:o}", "size", (json_int_t)pointer.size, "path", json_text(file->path)));
    else
        report(inspector, "raw_lfs", file->path, "");
    return json_object_size(pointers) <= MAX_LFS_OBJECTS ||
           fail(error, ERROR_TOO_LARGE, "one push may add at most %d LFS files", MAX_LFS_OBJECTS);
}

static int compare_keys(const void *one, const void *other, void *data G_GNUC_UNUSED)
{
    return strcmp(one, other);
}

static GTree *index_deleted(git_diff *diff)
{
    GTree *deleted = g_tree_new_full(compare_keys, NULL, g_free, NULL);
    for (size_t i = 0; i < git_diff_num_deltas(diff); i++) {
        const git_diff_delta *delta = git_diff_get_delta(diff, i);
        if (delta->status != GIT_DELTA_DELETED || delta->old_file.mode == GIT_FILEMODE_COMMIT)
            continue;
        g_tree_insert(deleted, g_strdup(git_oid_tostr_s(&delta->old_file.id)), (void *)&delta->old_file);
        g_tree_insert(deleted, g_path_get_basename(delta->old_file.path), (void *)&delta->old_file);
    }
    return deleted;
}

/* What the file was in the parent, also if it moved; or NULL. A wrong guess can only let through a secret that the
 * parent already had. */
static const git_diff_file *earlier_version(const Inspector *inspector, const git_diff_delta *delta)
{
    if (delta->status != GIT_DELTA_ADDED)
        return &delta->old_file;
    g_autofree char *name = g_path_get_basename(delta->new_file.path);
    return g_tree_lookup(inspector->deleted, git_oid_tostr_s(&delta->new_file.id))
               ?: g_tree_lookup(inspector->deleted, name);
}

static git_tree_entry *entry_at(const git_tree *tree, const char *path)
{
    git_tree_entry *entry = NULL;
    return git_tree_entry_bypath(&entry, tree, path) == 0 ? entry : NULL;
}

static size_t markers_in_blob(const Inspector *inspector, const git_oid *id, size_t width)
{
    g_autoptr(git_blob) blob = NULL;
    git_blob_lookup(&blob, inspector->repository, id);
    return content_count_markers(content_of(blob), width, NULL);
}

static size_t markers_in_commit(const Inspector *inspector, const git_commit *commit, const char *path, size_t width)
{
    g_autoptr(git_tree) tree = NULL;
    g_autoptr(git_tree_entry) entry = git_commit_tree(&tree, commit) == 0 ? entry_at(tree, path) : NULL;
    return entry ? markers_in_blob(inspector, git_tree_entry_id(entry), width) : 0;
}

/* The most that a parent has in the file, or in one that it may have been moved from. */
static size_t inherited_markers(const Inspector *inspector, const git_diff_delta *delta, size_t width)
{
    size_t most = 0;
    for (unsigned i = 0; i < git_commit_parentcount(inspector->commit); i++) {
        g_autoptr(git_commit) parent = NULL;
        size_t count = git_commit_parent(&parent, inspector->commit, i) == 0
                           ? markers_in_commit(inspector, parent, delta->new_file.path, width)
                           : 0;
        most = MAX(most, count);
    }
    if (delta->status != GIT_DELTA_ADDED)
        return most;
    for (GTreeNode *node = g_tree_node_first(inspector->deleted); node;
         node = g_tree_node_next(node), job_heartbeat()) {
        const git_diff_file *file = g_tree_node_value(node);
        size_t count =
            json_object_get(inspector->marked, file->path) ? 0 : markers_in_blob(inspector, &file->id, width);
        most = MAX(most, count);
    }
    return most;
}

/* Markers that a later commit of the push removes do not count. */
static void look_for_markers(Inspector *inspector, const git_diff_delta *delta, Content now)
{
    const char *path = delta->new_file.path;
    if (!content_may_have_markers(now))
        return;
    const char *set = attribute(inspector, git_commit_id(inspector->tip), path, "conflict-marker-size");
    size_t width = MAX(g_ascii_strtoull(set ?: "", NULL, 10), CONFLICT_MARKER_WIDTH), line = 0;
    size_t count = content_count_markers(now, width, &line);
    size_t had = count ? inherited_markers(inspector, delta, width) : 0;
    if (count <= had)
        return;
    json_object_set_new_nocheck(inspector->marked, path, json_true());
    if (markers_in_commit(inspector, inspector->tip, path, width) <= had)
        return;
    g_autofree char *what = g_strdup_printf("from line %zu", line);
    report(inspector, "markers", path, what);
}

static bool check_blob(Inspector *inspector, const git_diff_delta *delta, GError **error)
{
    const git_diff_file *file = &delta->new_file;
    const git_diff_file *earlier = earlier_version(inspector, delta);
    size_t size = 0;
    git_object_t type = GIT_OBJECT_INVALID;
    if (!job_check(git_odb_read_header(&size, &type, inspector->objects, &file->id), "the pack is incomplete", error))
        return false;
    if ((int64_t)size > inspector->args->max_file_bytes) {
        g_autofree char *what = text_size(size);
        if (!earlier || !git_oid_equal(&earlier->id, &file->id))
            report(inspector, "oversized", file->path, what);
        return true;
    }
    g_autoptr(git_blob) now = NULL;
    g_autoptr(git_blob) before = NULL;
    if (!job_check(git_blob_lookup(&now, inspector->repository, &file->id), "reading a file", error))
        return false;
    if (earlier)
        git_blob_lookup(&before, inspector->repository, &earlier->id);
    look_for_secret(inspector, file->path, content_of(now), content_of(before));
    look_for_markers(inspector, delta, content_of(now));
    return check_lfs(inspector, file, content_of(now), error);
}

static bool is_declared_submodule(Inspector *inspector, const char *path)
{
    g_autoptr(git_tree_entry) entry = entry_at(inspector->tree, ".gitmodules");
    g_autoptr(git_blob) modules = NULL;
    if (!entry || git_blob_lookup(&modules, inspector->repository, git_tree_entry_id(entry)) < 0)
        return false;
    g_autofree char *text = text_from_bytes(git_blob_rawcontent(modules), git_blob_rawsize(modules));
    g_autofree char *valid = g_utf8_make_valid(path, -1);
    g_autofree char *escaped = g_regex_escape_string(valid, -1);
    g_autofree char *pattern = g_strdup_printf("^[ \\t]*(?i:path)[ \\t]*=[ \\t]*\"?%s/?\"?[ \\t\\r]*$", escaped);
    return g_regex_match_simple(pattern, text, G_REGEX_MULTILINE, 0);
}

/* A merge adds nothing where it takes a path as another parent has it. */
static bool comes_from_other_parent(Inspector *inspector, const git_diff_delta *delta)
{
    for (unsigned i = 1; i < git_commit_parentcount(inspector->commit); i++) {
        g_autoptr(git_commit) parent = NULL;
        g_autoptr(git_tree) tree = NULL;
        if (git_commit_parent(&parent, inspector->commit, i) < 0 || git_commit_tree(&tree, parent) < 0)
            return false;
        g_autoptr(git_tree_entry) entry = entry_at(tree, delta->new_file.path);
        if (delta->status == GIT_DELTA_DELETED
                ? !entry
                : entry && git_oid_equal(git_tree_entry_id(entry), &delta->new_file.id) &&
                      git_tree_entry_filemode(entry) == delta->new_file.mode)
            return true;
    }
    return false;
}

static bool append_patch(Inspector *inspector, git_diff *diff, size_t index, GError **error)
{
    g_autoptr(git_patch) patch = NULL;
    g_auto(git_buf) text = GIT_BUF_INIT;
    if (!job_check(git_patch_from_diff(&patch, diff, index), "comparing files", error) ||
        !job_check(git_patch_to_buf(&text, patch), "comparing files", error))
        return false;
    g_string_append_len(inspector->patch, text.ptr, (gssize)text.size);
    /* Nobody can approve what was not shown, so the patch is never cut. */
    return inspector->patch->len <= MAX_PATCH_BYTES ||
           fail(error, ERROR_TOO_LARGE,
                "the changes that need an approval are larger than 1 MiB" NEXT_STEP "Push them in smaller parts.");
}

/* A file counts if the push includes it, or if a branch that it may be merged into does. */
static void find_included(const Job *job, Inspector *inspector)
{
    const GArray *bases = inspector->args->bases;
    for (guint i = 0; i <= bases->len; i++) {
        const git_oid *id = i < bases->len ? &g_array_index(bases, git_oid, i) : git_commit_id(inspector->tip);
        g_autoptr(git_commit) commit = NULL;
        g_autoptr(git_tree) tree = NULL;
        if (git_commit_lookup(&commit, inspector->repository, id) < 0 || git_commit_tree(&tree, commit) < 0)
            continue;
        View view = {inspector->repository, commit, tree, ""};
        const RepoFiles files = tree_files(&view);
        gitlab_find_configuration(&files, json_get_text(job->args, "ci_path", NULL), inspector->included);
    }
}

static bool is_included(const Inspector *inspector, const char *path)
{
    g_autofree char *valid = g_utf8_make_valid(path, -1);
    g_autoptr(GError) gave_up = NULL;
    for (guint i = 0; i < inspector->included->len; i++)
        if (g_regex_match_full(inspector->included->pdata[i], valid, -1, 0, 0, NULL, &gave_up) || gave_up)
            return true;
    return false;
}

static bool note_for_approval(Inspector *inspector, git_diff *diff, size_t index, GError **error)
{
    const char *path = git_diff_get_delta(diff, index)->new_file.path;
    bool is_workflow = ci_file_is_configuration(path) || is_included(inspector, path);
    bool waits = is_workflow && !inspector->args->approved;
    if (waits)
        report(inspector, "workflows", path, "");
    else if (is_workflow && ci_file_is_github_workflow(path))
        json_object_set_new(inspector->facts, "has_approved_workflows", json_true());
    return !(waits || inspector->args->whole_patch) || append_patch(inspector, diff, index, error);
}

static bool check_change(Inspector *inspector, git_diff *diff, size_t index, GError **error)
{
    const git_diff_delta *delta = git_diff_get_delta(diff, index);
    const git_diff_file *file = &delta->new_file;
    job_heartbeat();
    if (comes_from_other_parent(inspector, delta))
        return true;
    if (!note_for_approval(inspector, diff, index, error))
        return false;
    if (delta->status == GIT_DELTA_DELETED)
        return true;
    if (content_is_unsafe_path(file->path))
        report(inspector, "unsafe", file->path, "");
    if (file->mode != GIT_FILEMODE_COMMIT)
        return check_blob(inspector, delta, error);
    if (delta->status == GIT_DELTA_ADDED && !is_declared_submodule(inspector, file->path))
        report(inspector, "links", file->path, "");
    return true;
}

static bool check_commit(Inspector *inspector, const char *text, GError **error)
{
    git_oid id;
    g_autoptr(git_commit) commit = NULL;
    g_autoptr(git_commit) parent = NULL;
    g_autoptr(git_tree) tree = NULL;
    g_autoptr(git_tree) before = NULL;
    git_diff_options options = {.version = GIT_DIFF_OPTIONS_VERSION,
                                .flags = GIT_DIFF_FORCE_TEXT,
                                .ignore_submodules = GIT_SUBMODULE_IGNORE_NONE,
                                .context_lines = 3};
    const char *doing = "reading a pushed commit";
    if (!job_parse_id(&id, text, error) ||
        !job_check(git_commit_lookup(&commit, inspector->repository, &id), doing, error) ||
        !job_check(git_commit_tree(&tree, commit), doing, error) ||
        !extent_check(inspector->extents, inspector->repository, git_tree_id(tree), error))
        return false;
    if (git_commit_parentcount(commit) > 0 && (!job_check(git_commit_parent(&parent, commit, 0), doing, error) ||
                                               !job_check(git_commit_tree(&before, parent), doing, error)))
        return false;
    if (!parent)
        json_object_set_new(inspector->facts, "adds_root", json_true());
    g_autoptr(git_diff) diff = tree_diff(inspector->repository, before, tree, &options, error);
    if (!diff)
        return false;
    g_autoptr(GTree) deleted = index_deleted(diff);
    inspector->deleted = deleted;
    inspector->commit = commit;
    inspector->tree = tree;
    const char *message = git_commit_message_raw(commit);
    if (inspector->args->whole_patch && inspector->patch->len <= MAX_PATCH_BYTES)
        g_string_append_printf(inspector->patch, "\ncommit %s\n\n%s\n", text, message);
    look_for_secret(inspector, "the commit message", (Content){message, strlen(message)}, (Content){0});
    for (size_t i = 0; i < git_diff_num_deltas(diff); i++)
        if (!check_change(inspector, diff, i, error))
            return false;
    return true;
}

/* The commits that `tip` reaches and none of `hidden` does, oldest first. */
static json_t *commits_between(git_repository *repository, const git_oid *tip, const GArray *hidden, GError **error)
{
    g_autoptr(git_revwalk) walk = NULL;
    if (!job_check(git_revwalk_new(&walk, repository), "listing commits", error) ||
        !job_check(git_revwalk_push(walk, tip), "listing commits", error))
        return NULL;
    git_oid id;
    for (unsigned i = 0; i < hidden->len; i++, job_heartbeat())
        git_revwalk_hide(walk, &g_array_index(hidden, git_oid, i));
    git_revwalk_sorting(walk, GIT_SORT_TOPOLOGICAL | GIT_SORT_REVERSE);
    json_auto_t *commits = json_array();
    int result = 0;
    while ((result = git_revwalk_next(&id, walk)) == 0) {
        if (json_array_size(commits) == MAX_COMMITS)
            return or_null(fail(error, ERROR_TOO_LARGE, "one push may add or drop at most %d commits", MAX_COMMITS));
        json_array_append_new(commits, json_string(git_oid_tostr_s(&id)));
    }
    return result == GIT_ITEROVER || job_check(result, "listing commits", error) ? json_steal(&commits) : NULL;
}

static bool compare_with_old_tip(Inspector *inspector, const git_oid *tip, GError **error)
{
    const InspectArgs *args = inspector->args;
    git_oid old;
    bool forward = !job_parse_id(&old, args->old, NULL) || git_oid_equal(tip, &old) ||
                   git_graph_descendant_of(inspector->repository, tip, &old) == 1;
    json_object_set_new(inspector->facts, "fast_forward", json_boolean(forward));
    if (forward)
        return true;
    g_autoptr(GArray) kept = g_array_copy(args->bases);
    g_array_append_val(kept, *tip);
    json_t *dropped = commits_between(inspector->repository, &old, kept, error);
    return dropped && json_object_set_new(inspector->facts, "dropped", dropped) == 0;
}

/* A branch that was deleted has lost nothing that a new push must keep out. */
static bool look_for_removed(Inspector *inspector, const git_oid *tip, const char *former, GError **error)
{
    const InspectArgs *args = inspector->args;
    git_oid old, last;
    if (!job_parse_id(&old, args->old, NULL) || !job_parse_id(&last, former, NULL) || git_oid_equal(&old, &last) ||
        !git_odb_exists(inspector->objects, &last))
        return true;
    g_autoptr(GArray) kept = g_array_copy(args->bases);
    g_array_append_val(kept, old);
    json_auto_t *removed = commits_between(inspector->repository, &last, kept, error);
    g_array_append_val(kept, *tip);
    json_auto_t *still_removed = removed ? commits_between(inspector->repository, &last, kept, error) : NULL;
    if (json_array_size(still_removed) < json_array_size(removed))
        json_object_set_new(inspector->facts, "restores_removed", json_true());
    return still_removed != NULL;
}

static bool index_pack(const Job *job, int64_t size, git_odb *objects, GError **error)
{
    g_autofree char *folder = g_build_filename(job->quarantine, "objects/pack", NULL);
    g_autofree char *name = pack_index(folder, objects, REPO_JOB_FILE, size, error);
    return name && job_check(git_odb_refresh(objects), "indexing the pack", error);
}

static git_repository *make_quarantine(const Job *job, GError **error)
{
    g_autoptr(git_repository) created = job_create(job->quarantine, error);
    g_autofree char *alternates = g_build_filename(job->quarantine, "objects/info/alternates", NULL);
    g_autofree char *line = g_strdup_printf("%s/objects\n", job->mirror);
    return created && file_write(alternates, line, strlen(line), 0644, error) ? job_open(job->quarantine, error) : NULL;
}

/* The known tips that a push most often builds on: its base branches, and the branch's own. Sorted. */
static GArray *likely_bases(const InspectArgs *args)
{
    GArray *tips = g_array_copy(args->bases);
    git_oid old;
    if (job_parse_id(&old, args->old, NULL))
        g_array_append_val(tips, old);
    for (unsigned i = tips->len; i-- > 0;)
        if (!g_array_binary_search(args->known, &g_array_index(tips, git_oid, i), job_compare_ids, NULL))
            g_array_remove_index(tips, i);
    g_array_sort(tips, job_compare_ids);
    return tips;
}

static bool mirror_lacks_all(const Job *job, const json_t *commits)
{
    g_autoptr(git_repository) mirror = job_open(job->mirror, NULL);
    g_autoptr(git_odb) objects = NULL;
    if (!mirror || git_repository_odb(&objects, mirror) < 0)
        return false;
    git_oid id;
    for (size_t i = 0; i < json_array_size(commits); i++, job_heartbeat())
        if (!job_parse_id(&id, json_string_value(json_array_get(commits, i)), NULL) || git_odb_exists(objects, &id))
            return false;
    return true;
}

/* The commits that no known tip reaches. The mirror has all that any of them reaches, so if it lacks every commit that
 * the likely bases leave, the other tips, which may be thousands, need not be read. */
static json_t *new_commits(const Job *job, const Inspector *inspector, const git_oid *tip, GError **error)
{
    g_autoptr(GArray) bases = likely_bases(inspector->args);
    json_auto_t *commits = bases->len > 0 ? commits_between(inspector->repository, tip, bases, NULL) : NULL;
    if (!commits || !mirror_lacks_all(job, commits))
        return commits_between(inspector->repository, tip, inspector->args->known, error);
    return refs_note_push_bases(job, bases, error) ? json_steal(&commits) : NULL;
}

static bool inspect_commits(const Job *job, Inspector *inspector, GError **error)
{
    const InspectArgs *args = inspector->args;
    git_oid tip;
    g_autoptr(git_commit) commit = NULL;
    if (!job_parse_id(&tip, args->commit, error) ||
        !job_check(git_commit_lookup(&commit, inspector->repository, &tip), "reading the pushed commit", error))
        return false;
    json_t *commits = new_commits(job, inspector, &tip, error);
    if (!commits)
        return false;
    inspector->tip = commit;
    find_included(job, inspector);
    json_object_set_new(inspector->facts, "commits", commits);
    for (size_t i = 0; i < json_array_size(commits); i++)
        if (!check_commit(inspector, json_string_value(json_array_get(commits, i)), error))
            return false;
    for (size_t i = 0; i < json_array_size(args->former); i++)
        if (!look_for_removed(inspector, &tip, json_string_value(json_array_get(args->former, i)), error))
            return false;
    return compare_with_old_tip(inspector, &tip, error);
}

json_t *job_inspect(const Job *job, GError **error)
{
    g_auto(InspectArgs) args = {0};
    g_autoptr(git_repository) repository =
        inspect_args_parse(job->args, &args, error) ? make_quarantine(job, error) : NULL;
    g_autoptr(git_odb) objects = NULL;
    if (!repository || !job_check(git_repository_odb(&objects, repository), "opening the quarantine", error) ||
        !index_pack(job, args.pack_size, objects, error) || !job_keep_writes_in_memory(repository, error))
        return NULL;
    json_auto_t *facts = json_pack("{s:[], s:[], s:[], s:[], s:[], s:[], s:[], s:{}, s:[], s:b, s:b, s:b}", "secrets",
                                   "oversized", "raw_lfs", "links", "unsafe", "workflows", "markers", "lfs", "dropped",
                                   "has_approved_workflows", false, "restores_removed", false, "adds_root", false);
    g_autoptr(GString) patch = g_string_new(NULL);
    g_autoptr(GTree) extents = extents_new();
    json_auto_t *marked = json_object();
    g_autoptr(GPtrArray) included = g_ptr_array_new_with_free_func((GDestroyNotify)g_regex_unref);
    Inspector inspector = {.args = &args,
                           .included = included,
                           .marked = marked,
                           .repository = repository,
                           .objects = objects,
                           .facts = facts,
                           .patch = patch,
                           .extents = extents};
    if (!inspect_commits(job, &inspector, error))
        return NULL;
    g_autofree char *text = text_from_bytes(patch->str, patch->len);
    json_object_set_new(facts, "patch", json_string(text));
    return json_steal(&facts);
}
