#include "bot/repos/thread_diff.h"

#include "base/browse/page.h"
#include "base/mask.h"
#include "bot/repos/access.h"
#include "bot/repos/changes.h"
#include "bot/repos/checkout_steps.h"
#include "bot/repos/coding.h"
#include "bot/repos/saved_work.h"
#include "bot/repos/strangers.h"
#include "bot/repos/tree.h"
#include "bot/store/branches.h"
#include "bot/store/overlays.h"
#include "bot/workspaces/activity.h"

enum { MAX_FETCH_AGE_S = 60 };

/* One repository's diff, as it is being made. */
typedef struct {
    Context *context;
    const CheckoutRow *row;
    Source *source;
    json_t *request; /* chooses the page */
    GString *text;
} Diff;

static bool may_have_unpushed_work(Repos *repos, const WorkspaceRef *workspace)
{
    g_autoptr(WorkspaceStatus) status = workspace_status(repos->workspaces, workspace, NULL);
    bool has_disk = !status || !g_str_equal(status->state, "none");
    return (has_disk && saved_disk_is_dirty(repos, workspace)) || saved_exists(repos, workspace);
}

static bool fail_asleep(const Diff *diff, GError **error)
{
    return coding_preview(diff->source->repos, diff->context, error) &&
           fail(error, ERROR_UNAVAILABLE,
                "the workspace is gone or cannot be started just now, so only what was pushed is shown" NEXT_STEP
                "Ask for the diff in the thread to see the rest.");
}

/* Returns false with no error if the remote has all that there is. */
static bool diff_checkout(const Diff *diff, GError **error)
{
    Repos *repos = diff->source->repos;
    if (!workspace_is_awake(repos->workspaces, diff->context->workspace))
        return may_have_unpushed_work(repos, diff->context->workspace) && fail_asleep(diff, error);
    if (!strangers_withhold(repos, diff->context->workspace, diff->source->grant, error))
        return false;
    g_autofree char *directory = checkout_directory(diff->row);
    json_auto_t *env = recipe_variables(diff->source->grant);
    json_object_set(diff->request, "masked", json_object_get(env, MASK_VARIABLE));
    g_autofree char *request = json_format(diff->request);
    g_autofree char *base = g_strconcat("refs/remotes/origin/", diff->row->base, NULL);
    const char *from = g_strcmp0(diff->row->recipe_commit, "") == 0 ? NULL : base;
    return changes_show(repos, diff->context, &(Checkout){.directory = directory, .env = env}, from, "", request,
                        diff->text, error);
}

/* The pushed branch, with the standard tier's changes over it. */
static bool diff_mirror(const Diff *diff, GError **error)
{
    Source *source = diff->source;
    Wait wait = diff->context->wait;
    g_autoptr(OverlayRow) overlay = NULL;
    g_autoptr(Branch) sent = NULL;
    if (!source_refresh(source, MAX_FETCH_AGE_S, wait, error) ||
        !branch_get(source->repos->store, diff->context->thread->id, source->mirror, diff->row->branch, &sent, error) ||
        !overlay_row_get(source->repos->store, diff->context->thread->id, diff->row->repo, &overlay, error))
        return false;
    /* A merged branch is often deleted. */
    const char *tip = source_tip(source, diff->row->branch) ?: sent ? sent->pushed : NULL;
    if (!overlay && !tip)
        return true;
    const Tree tree = {source, overlay ? overlay->base : (char *)tip, .changes = overlay ? overlay->changes : NULL};
    const char *base = source_tip(source, diff->row->base) ?: source_tip(source, source->default_branch);
    json_object_set_new(diff->request, "from", base ? json_string(base) : NULL);
    json_auto_t *result = tree_run(&tree, "diff", "", diff->request, NULL, wait, error);
    g_autofree char *masked = mask_variables(source->grant->variables, json_get_text(result, "text", ""));
    g_string_assign(diff->text, masked);
    return result != NULL;
}

static void make_diff(const Diff *diff, GError **problem)
{
    if (!g_str_equal(diff->source->mirror, diff->row->mirror)) {
        fail(problem, ERROR_CONFLICT,
             "the grant of %s now names another repository" NEXT_STEP "Give it its earlier address to see this work.",
             diff->row->repo);
        return;
    }
    if (diff->row->state != CHECKOUT_NEW && diff_checkout(diff, problem))
        return;
    g_string_truncate(diff->text, 0);
    diff_mirror(diff, *problem ? NULL : problem);
}

/* Cuts off the line that tells the model where to read on. Returns 0 if there is none. */
static int64_t take_next_offset(GString *text)
{
    const char *line = g_strrstr(text->str, "\n" PAGE_MORE_LINES);
    if (!line)
        return 0;
    int64_t offset = g_ascii_strtoll(line + strlen("\n" PAGE_MORE_LINES), NULL, 10);
    g_string_truncate(text, (size_t)(line + 1 - text->str));
    return offset;
}

static json_t *describe(Repos *repos, Context *context, const CheckoutRow *row, int64_t offset)
{
    g_autoptr(GError) problem = NULL;
    g_autoptr(GString) text = g_string_new(NULL);
    json_auto_t *request = json_pack("{s:I, s:i}", "offset", (json_int_t)offset, "page_bytes", PAGE_MAX_BYTES);
    g_autoptr(Source) source = source_open(repos, context_grantee(context), row->repo, false, context->wait, &problem);
    if (source)
        make_diff(&(Diff){context, row, source, request, text}, &problem);
    int64_t next = take_next_offset(text);
    return json_pack("{s:s, s:s, s:s, s:o, s:I, s:o?}", "repo", row->repo, "base", row->base, "branch", row->branch,
                     "diff", json_text(text->str), "next_offset", (json_int_t)next, "problem",
                     problem ? error_to_json(problem) : NULL);
}

json_t *thread_diff(Repos *repos, Context *context, const char *repo, int64_t offset, GError **error)
{
    const WorkspaceRef *workspace = context->workspace;
    g_autoptr(GPtrArray) rows = checkout_rows(repos->store, workspace->id, error);
    if (!rows || (rows->len > 0 && !access_check(repos, context->thread, context->wait, error)))
        return NULL;
    bool starts = rows->len > 0 && !workspace_is_awake(repos->workspaces, workspace) &&
                  saved_disk_is_dirty(repos, workspace) && coding_preview(repos, context, NULL);
    if (starts)
        workspace_wake_early(repos->workspaces, workspace, (WorkspaceSeed){0}, context->wait);
    json_t *diffs = json_array();
    for (guint i = 0; i < rows->len; i++) {
        const CheckoutRow *row = rows->pdata[i];
        if (!repo || g_ascii_strcasecmp(repo, row->repo) == 0)
            json_array_append_new(diffs, describe(repos, context, row, offset));
    }
    if (starts)
        workspace_undo_early(repos->workspaces, workspace);
    return diffs;
}
