/* Questions about a pull request's commits, which no branch of the mirror need hold. */
#include "git/repo/job/refs.h"
#include "git/repo/job/tree_diff.h"
#include "git/repo/job/view.h"

enum { MAX_RANGES = 20 };

static GArray *list_tips(git_repository *mirror, GError **error)
{
    json_auto_t *listing = refs_of(mirror, error);
    GArray *tips = listing ? g_array_new(FALSE, FALSE, sizeof(git_oid)) : NULL;
    const char *name = NULL;
    json_t *text = NULL;
    json_object_foreach (json_object_get(listing, "refs"), name, text) {
        g_autoptr(git_object) target = NULL, commit = NULL;
        if (git_revparse_single(&target, mirror, json_string_value(text)) == 0 &&
            git_object_peel(&commit, target, GIT_OBJECT_COMMIT) == 0)
            g_array_append_vals(tips, git_object_id(commit), 1);
        job_heartbeat();
    }
    return tips;
}

json_t *job_loose(const Job *job, GError **error)
{
    const char *id = NULL;
    g_auto(View) view = {0};
    if (!members_parse(job->args, MEMBERS({"commit", .text = &id}), error) ||
        !(view.repository = job_open(job->mirror, error)))
        return NULL;
    g_autoptr(git_commit) commit = view_find_commit(&view, id, NULL);
    if (!commit)
        return json_pack("{s:b}", "loose", false);
    g_autoptr(GArray) tips = list_tips(view.repository, error);
    if (!tips)
        return NULL;
    int held = git_graph_reachable_from_any(view.repository, git_commit_id(commit), (git_oid *)tips->data, tips->len);
    return job_check(held, "comparing commits", error) ? json_pack("{s:b}", "loose", !held) : NULL;
}

/* The hunks are as git, and so a forge, would cut them. */
static git_diff *diff_since_parting(const View *view, const char *from, GError **error)
{
    g_autoptr(git_commit) base = view_find_commit(view, from, error);
    g_autoptr(git_commit) parting = NULL;
    g_autoptr(git_tree) before = NULL;
    git_oid id;
    const char *doing = "finding where the pull request left its base";
    if (!base ||
        !job_check(git_merge_base(&id, view->repository, git_commit_id(base), git_commit_id(view->commit)), doing,
                   error) ||
        !job_check(git_commit_lookup(&parting, view->repository, &id), doing, error) ||
        !job_check(git_commit_tree(&before, parting), doing, error))
        return NULL;
    git_diff_options options = {
        .version = GIT_DIFF_OPTIONS_VERSION, .flags = GIT_DIFF_INDENT_HEURISTIC, .context_lines = 3};
    g_autoptr(git_diff) diff = tree_diff(view->repository, before, view->tree, &options, error);
    return diff && job_check(git_diff_find_similar(diff, NULL), "comparing", error) ? g_steal_pointer(&diff) : NULL;
}

static int old_number(git_patch *patch, size_t hunk, size_t count, int64_t number)
{
    const git_diff_line *line = NULL;
    for (size_t i = 0; i < count && git_patch_get_line_in_hunk(&line, patch, hunk, i) == 0; i++)
        if (line->new_lineno == number)
            return MAX(line->old_lineno, 0);
    return 0;
}

static json_t *place_in_patch(git_patch *patch, int64_t first, int64_t last)
{
    g_autoptr(GString) ranges = g_string_new(NULL);
    const git_diff_hunk *hunk = NULL;
    size_t count = 0;
    for (size_t i = 0; patch && git_patch_get_hunk(&hunk, &count, patch, i) == 0; i++) {
        int end = hunk->new_start + hunk->new_lines - 1;
        if (first >= hunk->new_start && last <= end)
            return json_pack("{s:o, s:i}", "old_path", json_text(git_patch_get_delta(patch)->old_file.path), "old_line",
                             old_number(patch, i, count, last));
        if (hunk->new_lines > 0 && i < MAX_RANGES)
            g_string_append_printf(ranges, "%s%d-%d", ranges->len ? ", " : "", hunk->new_start, end);
    }
    return json_pack("{s:s}", "ranges", ranges->str);
}

static json_t *place(git_diff *diff, const json_t *wanted, GError **error)
{
    const char *path = NULL;
    int64_t first = 0, last = 0;
    if (!members_parse(wanted, MEMBERS({"path", .text = &path}, {"first", .size = &first}, {"last", .size = &last}),
                       error))
        return NULL;
    g_autoptr(git_patch) patch = NULL;
    for (size_t i = 0; !patch && i < git_diff_num_deltas(diff); i++)
        if (g_str_equal(git_diff_get_delta(diff, i)->new_file.path, path) &&
            !job_check(git_patch_from_diff(&patch, diff, i), "comparing", error))
            return NULL;
    job_heartbeat();
    return place_in_patch(patch, first, last);
}

json_t *job_places(const Job *job, GError **error)
{
    g_auto(View) view = {0};
    const char *from = NULL, *commit = NULL;
    json_t *wanted = NULL;
    if (!members_parse(job->args,
                       MEMBERS({"from", .id = &from}, {"commit", .id = &commit}, {"lines", .array = &wanted}), error) ||
        !view_open(&view, job, error))
        return NULL;
    g_autoptr(git_diff) diff = diff_since_parting(&view, from, error);
    json_auto_t *places = json_array();
    for (size_t i = 0; diff && i < json_array_size(wanted); i++)
        if (json_array_append_new(places, place(diff, json_array_get(wanted, i), error)) < 0)
            return NULL;
    return diff ? json_pack("{s:O}", "places", places) : NULL;
}
