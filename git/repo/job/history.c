/* Log, blame and diff of a view. */
#include "base/browse/page.h"
#include "base/text.h"
#include "base/token.h"
#include "git/repo/job/tree_diff.h"
#include "git/repo/job/view.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(git_blame, git_blame_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(git_diff_stats, git_diff_stats_free)

enum { DEFAULT_COMMITS = 20, MAX_LINE = 200, SHORT_ID = 12, DATE_LENGTH = 10, STAT_WIDTH = 100 };
enum { MAX_FILE_LIST = VIEW_MAX_TEXT / 4 };

static void describe_commit(GString *text, git_commit *commit)
{
    const git_signature *author = git_commit_author(commit);
    g_autofree char *time = text_time(author->when.time * 1000);
    g_autofree char *name = text_one_line(author->name, MAX_LINE);
    g_autofree char *subject = text_one_line(git_commit_summary(commit) ?: "", MAX_LINE);
    g_string_append_printf(text, "%.*s %.*s %s: %s\n", SHORT_ID, git_oid_tostr_s(git_commit_id(commit)), DATE_LENGTH,
                           time, name, subject);
}

static git_oid id_at_path(const git_commit *commit, const char *path)
{
    g_autoptr(git_tree) tree = NULL;
    g_autoptr(git_tree_entry) entry = NULL;
    if (git_commit_tree(&tree, commit) < 0 || git_tree_entry_bypath(&entry, tree, path) < 0)
        return (git_oid){0};
    return *git_tree_entry_id(entry);
}

/* As git log has it: a merge counts only if it differs from every parent. */
static bool changes_path(const git_commit *commit, const char *path)
{
    git_oid own = id_at_path(commit, path);
    for (unsigned i = 0; i < git_commit_parentcount(commit); i++) {
        g_autoptr(git_commit) parent = NULL;
        git_oid theirs = git_commit_parent(&parent, commit, i) == 0 ? id_at_path(parent, path) : (git_oid){0};
        if (git_oid_equal(&own, &theirs))
            return false;
    }
    return git_commit_parentcount(commit) > 0 || !git_oid_is_zero(&own);
}

json_t *job_log(const Job *job, GError **error)
{
    g_auto(View) view = {0};
    g_autoptr(git_revwalk) walk = NULL;
    int64_t asked = DEFAULT_COMMITS;
    if (!members_parse(job->args, MEMBERS({"count", .optional = true, .number = &asked}), error) ||
        !view_open(&view, job, error) ||
        !job_check(git_revwalk_new(&walk, view.repository), "reading the log", error) ||
        (view.commit && !job_check(git_revwalk_push(walk, git_commit_id(view.commit)), "reading the log", error)))
        return NULL;
    g_autoptr(GString) text = g_string_new(NULL);
    g_auto(Page) page = page_start(job->args, CLAMP(asked, 1, G_MAXINT32), NULL);
    for (git_oid id; !page.has_more && git_revwalk_next(&id, walk) == 0; job_heartbeat()) {
        g_autoptr(git_commit) commit = NULL;
        if (!job_check(git_commit_lookup(&commit, view.repository, &id), "reading the log", error))
            return NULL;
        if (*view.path && !changes_path(commit, view.path))
            continue;
        describe_commit(g_string_truncate(text, 0), commit);
        page_add(&page, text->str, text->len);
    }
    return view_result_take(page_text(&page, "No commits."));
}

static void show_blame(GString *text, const View *view, git_blame *blame, char **lines, size_t first, size_t last)
{
    const git_blame_hunk *previous = NULL;
    for (size_t number = first; number <= last && text->len < VIEW_MAX_TEXT; number++) {
        const git_blame_hunk *hunk = git_blame_get_hunk_byline(blame, number);
        g_autoptr(git_commit) commit = NULL;
        if (hunk && hunk != previous && git_commit_lookup(&commit, view->repository, &hunk->final_commit_id) == 0)
            describe_commit(text, commit);
        previous = hunk;
        g_autofree char *line = g_strchomp(text_clip(lines[number - 1], MAX_LINE));
        g_string_append_printf(text, "  %zu\t%s\n", number, line);
    }
}

json_t *job_blame(const Job *job, GError **error)
{
    g_auto(View) view = {0};
    int64_t first = 1, last = INT64_MAX;
    if (!members_parse(job->args,
                       MEMBERS({"start_line", .optional = true, .number = &first},
                               {"end_line", .optional = true, .number = &last}),
                       error))
        return NULL;
    g_autoptr(git_tree_entry) entry = view_open(&view, job, error) ? view_entry(&view, error) : NULL;
    g_autoptr(git_blob) blob = NULL;
    if (!entry)
        return NULL;
    if (git_blob_lookup(&blob, view.repository, git_tree_entry_id(entry)) < 0 || git_blob_is_binary(blob))
        return or_null(fail(error, ERROR_INVALID, "%s is not a text file", view.path));
    g_autofree char *content = text_from_bytes(git_blob_rawcontent(blob), (size_t)git_blob_rawsize(blob));
    g_autofree char *masked = token_mask(content);
    g_auto(GStrv) lines = g_strsplit(masked, "\n", -1);
    int64_t count = g_strv_length(lines) - g_str_has_suffix(content, "\n");
    last = MIN(last, count);
    if (first < 1 || first > last)
        return or_null(fail(error, ERROR_INVALID, "%s has %zu lines, counted from 1", view.path, (size_t)count));

    git_blame_options options = {.version = GIT_BLAME_OPTIONS_VERSION,
                                 .newest_commit = *git_commit_id(view.commit),
                                 .min_line = (size_t)first,
                                 .max_line = (size_t)last};
    g_autoptr(git_blame) blame = NULL;
    if (!job_check(git_blame_file(&blame, view.repository, view.path, &options), "blaming", error))
        return NULL;
    g_autoptr(GString) text = g_string_new(NULL);
    show_blame(text, &view, blame, lines, (size_t)first, (size_t)last);
    return view_text(text, "", "cut short; start_line reads on");
}

static int append_diff_line(const git_diff_delta *delta G_GNUC_UNUSED, const git_diff_hunk *hunk G_GNUC_UNUSED,
                            const git_diff_line *line, void *data)
{
    job_heartbeat();
    bool is_marked = line->origin == GIT_DIFF_LINE_CONTEXT || line->origin == GIT_DIFF_LINE_ADDITION ||
                     line->origin == GIT_DIFF_LINE_DELETION;
    g_autoptr(GString) text =
        g_string_append_len(g_string_new_len(&line->origin, is_marked), line->content, (gssize)line->content_len);
    return page_add(data, text->str, text->len) ? 0 : GIT_EUSER;
}

/* With `from`, where the two lines of history parted, as a pull request shows it; otherwise the commit's parent. */
static bool find_old_side(const View *view, const char *from, git_commit **old, GError **error)
{
    if (!from || !view->commit)
        return !view->commit || git_commit_parentcount(view->commit) == 0 ||
               job_check(git_commit_parent(old, view->commit, 0), "reading the parent", error);
    g_autoptr(git_commit) named = view_find_commit(view, from, error);
    git_oid id;
    if (named && git_merge_base(&id, view->repository, git_commit_id(named), git_commit_id(view->commit)) < 0)
        id = *git_commit_id(named);
    return named && job_check(git_commit_lookup(old, view->repository, &id), "reading a commit", error);
}

/* `list` is libgit2's: a line for each file, then the total. */
static void append_file_list(GString *text, const char *list, size_t files)
{
    size_t shown = 0;
    const char *end = list;
    for (const char *next; shown < files && (next = strchr(end, '\n')) && next - list < MAX_FILE_LIST; shown++)
        end = next + 1;
    g_string_append_len(text, list, end - list);
    if (shown < files)
        g_string_append_printf(text, " [and %zu more files]\n", files - shown);
    g_string_append_c(text, '\n');
}

/* The total, the commit if one is given, and as much of the list of files as leaves room for the patch. */
static bool append_summary(GString *text, git_diff *diff, git_commit *commit, GError **error)
{
    g_autoptr(git_diff_stats) stats = NULL;
    g_auto(git_buf) total = {0};
    g_auto(git_buf) list = {0};
    if (!job_check(git_diff_get_stats(&stats, diff), "comparing", error) ||
        !job_check(git_diff_stats_to_buf(&total, stats, GIT_DIFF_STATS_SHORT, STAT_WIDTH), "comparing", error) ||
        !job_check(git_diff_stats_to_buf(&list, stats, GIT_DIFF_STATS_FULL, STAT_WIDTH), "comparing", error))
        return false;
    size_t files = git_diff_num_deltas(diff);
    if (files > 0)
        g_string_append(text, total.ptr + strspn(total.ptr, " "));
    if (commit) {
        describe_commit(text, commit);
        g_string_append_printf(text, "%.4000s\n", git_commit_body(commit) ?: "");
    }
    if (files > 0)
        append_file_list(text, list.ptr, files);
    return true;
}

json_t *job_diff(const Job *job, GError **error)
{
    g_auto(View) view = {0};
    const char *from = NULL;
    g_autoptr(git_commit) old = NULL;
    g_autoptr(git_tree) old_tree = NULL;
    if (!members_parse(job->args, MEMBERS({"from", .optional = true, .text = &from}), error) ||
        !view_open(&view, job, error) || !find_old_side(&view, from, &old, error) ||
        (old && !job_check(git_commit_tree(&old_tree, old), "reading a tree", error)))
        return NULL;
    git_diff_options options = {.version = GIT_DIFF_OPTIONS_VERSION, .context_lines = 3};
    options.pathspec = (git_strarray){(char **)&view.path, *view.path ? 1 : 0};
    g_autoptr(git_diff) diff = tree_diff(view.repository, old_tree, view.tree, &options, error);
    g_autoptr(GString) text = g_string_new(NULL);
    if (!diff || !job_check(git_diff_find_similar(diff, NULL), "comparing", error) ||
        !append_summary(text, diff, from ? NULL : view.commit, error))
        return NULL;
    g_auto(Page) page = page_start(job->args, 0, NULL);
    page_add(&page, text->str, text->len);
    int result = git_diff_print(diff, GIT_DIFF_FORMAT_PATCH, append_diff_line, &page);
    if (result != GIT_EUSER && !job_check(result, "comparing", error))
        return NULL;
    return view_result_take(page_text(&page, "No differences."));
}

json_t *job_contains(const Job *job, GError **error)
{
    const char *tip_text = NULL, *commit_text = NULL;
    git_oid tip, commit;
    if (!members_parse(job->args, MEMBERS({"tip", .id = &tip_text}, {"commit", .id = &commit_text}), error) ||
        !job_parse_id(&tip, tip_text, error) || !job_parse_id(&commit, commit_text, error))
        return NULL;
    g_autoptr(git_repository) mirror = job_open(job->mirror, error);
    g_autoptr(git_odb) objects = NULL;
    if (!mirror || !job_check(git_repository_odb(&objects, mirror), "opening the mirror", error))
        return NULL;
    int found = git_oid_equal(&tip, &commit);
    if (!found && git_odb_exists(objects, &commit))
        found = git_graph_descendant_of(mirror, &tip, &commit);
    return job_check(found, "comparing commits", error) ? json_pack("{s:b}", "contains", found) : NULL;
}
