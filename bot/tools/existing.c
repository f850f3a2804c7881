/* Opening a repository in either tier, at existing work too; listing branches; and reviews. */
#include "bot/tools/existing.h"

#include "bot/repos/access.h"
#include "bot/repos/branch_facts.h"
#include "bot/repos/checkout_steps.h"
#include "bot/repos/overlay.h"
#include "bot/repos/recipes/describe.h"
#include "bot/review/pulls/review.h"
#include "bot/store/reviews.h"
#include "bot/tools/tree.h"

typedef bool (*Open)(ToolCall *call, const char *repo, Opening opening, GError **error);

static bool open_checkout(ToolCall *call, const char *repo, Opening opening, GError **error)
{
    g_autoptr(Checkout) checkout = checkout_open(call->tools->repos, call->context, repo, opening, call->output, error);
    return checkout && recipe_describe_checkout(call->tools->repos, call->context, checkout, call->output, error);
}

static bool open_overlay(ToolCall *call, const char *repo, Opening opening, GError **error)
{
    return overlay_open(call->tools->repos, call->context, repo, opening, json_get_bool(call->args, "discard", false),
                        call->output, error);
}

/* Following comes first, so that the checkout does not leave a branch whose pull request has been reopened. */
static bool open_existing(ToolCall *call, Open open, const Existing *existing, GError **error)
{
    bool follows = existing->pull && existing->opening.in_place;
    if ((follows && !review_follow(call->tools->pulls, call->context, existing, error)) ||
        !open(call, existing->source->grant->name, existing->opening, error))
        return false;
    existing_describe(existing, call->output);
    return true;
}

static bool open_repo(ToolCall *call, Open open, GError **error)
{
    const char *ref = json_get_text(call->args, "ref", ""), *branch = json_get_text(call->args, "branch", "");
    Opening asked = {*ref ? ref : NULL, *branch ? branch : NULL, json_get_bool(call->args, "continue", false)};
    g_autoptr(Existing) existing = NULL;
    if (!existing_prepare(call->tools->repos, call->context, call_repo(call), asked, &existing, error))
        return false;
    return existing ? open_existing(call, open, existing, error) : open(call, call_repo(call), asked, error);
}

bool open_repo_in_workspace(ToolCall *call, GError **error)
{
    return open_repo(call, open_checkout, error);
}

bool open_repo_without_workspace(ToolCall *call, GError **error)
{
    return open_repo(call, open_overlay, error);
}

static bool run_list_branches(ToolCall *call, GError **error)
{
    g_autoptr(Tree) tree = overlay_enter(call->tools->repos, call->context, call_repo(call), "HEAD", error);
    return tree && branch_facts_list(tree->source, call->args, call->output, call->context->wait, error);
}

static bool check_out(ToolCall *call, Open open, Existing *existing, GError **error)
{
    return existing_check_open(existing->pull, error) && existing_take(existing, call->context, (Opening){0}, error) &&
           open_existing(call, open, existing, error);
}

static bool post(ToolCall *call, const Existing *existing, const char *commit, GError **error)
{
    const ReviewRequest request = {call->turn->id, call->key, commit, json_get_text(call->args, "body", ""),
                                   json_object_get(call->args, "comments")};
    return review_post(call->tools->pulls, call->context, existing, &request, call->output, error);
}

static Existing *find_pull(ToolCall *call, GError **error)
{
    return existing_find_pull(call->tools->repos, call->context, NULL, json_get_text(call->args, "link", ""), error);
}

/* The model's words are about the head that it has looked at. A person's command means the present one. */
static bool review(ToolCall *call, Open open, GError **error)
{
    g_autoptr(Existing) existing = find_pull(call, error);
    g_autoptr(OpenedPull) opened = NULL;
    if (!existing || !opened_pull_find(call->tools->store, call->context->thread->id, existing->source->mirror,
                                       existing->pull->issue->number, &opened, error))
        return false;
    bool direct = call->context->direct;
    bool posts = direct || !text_is_empty(json_get_text(call->args, "body", NULL)) ||
                 json_array_size(json_object_get(call->args, "comments")) > 0;
    if (posts && opened && (!direct || g_str_equal(opened->commit_id, existing->commit)))
        return post(call, existing, opened->commit_id, error);
    if (!check_out(call, open, existing, error))
        return false;
    if (posts)
        return post(call, existing, existing->commit, error);
    g_autofree char *receipt = review_check(call->tools->pulls, call->context, existing, existing->commit, error);
    if (receipt)
        g_string_append_printf(call->output,
                               "\n%s\n\nNothing is posted yet. Read the change with git_diff, try it, and use compare "
                               "if it changes a page. Then call this again with `body`.\n",
                               receipt);
    return receipt != NULL;
}

static bool review_in_workspace(ToolCall *call, GError **error)
{
    return review(call, open_checkout, error);
}

static bool review_without_workspace(ToolCall *call, GError **error)
{
    return review(call, open_overlay, error);
}

static bool run_post_approved(ToolCall *call, GError **error)
{
    if (!call->context->direct)
        return fail(error, ERROR_PERMISSION_DENIED,
                    "only an admin can send a review that waits" NEXT_STEP "They can press its button in the thread.");
    g_autoptr(Existing) existing = find_pull(call, error);
    return existing && post(call, existing, json_get_text(call->args, "commit", ""), error);
}

#define REVIEW_PARAMETERS \
    "\"link\": {\"type\": \"string\"}, \"body\": {\"type\": \"string\"}," \
    "\"comments\": {\"type\": \"array\", \"items\": {\"type\": \"object\", \"properties\": {" \
    "\"path\": {\"type\": \"string\"}, \"line\": {\"type\": \"integer\"}," \
    "\"start_line\": {\"type\": \"integer\"}, \"body\": {\"type\": \"string\"}," \
    "\"suggestion\": {\"type\": \"string\"}}}}"

const Tool existing_tools[] = {
    {
        .name = "list_branches",
        .description = "List branches.",
        .parameters = "{\"type\": \"object\", \"properties\": {" OFFSET_PARAMETER "," REPO_PARAMETER "}}",
        .step = "Listing branches",
        .subject = "repo",
        .needs = NEEDS_THREAD,
        .offered_with = OFFER_REPO,
        .repeatable = true,
        .only_reads = true,
        .run = run_list_branches,
    },
    {
        .name = "review_pull_request",
        .description = "With `link` alone, check it out and get its receipt. With `body`, post your one review, to "
                       "which Thimble adds the receipt and your posted pictures. A comment is on new lines of the "
                       "patch, which `suggestion` replaces.",
        .parameters = "{\"type\": \"object\", \"required\": [\"link\"], \"properties\": {" REVIEW_PARAMETERS "}}",
        .step = "Reviewing",
        .subject = "link",
        .needs = NEEDS_WORKSPACE,
        .offered_with = OFFER_REPO | OFFER_FORGE,
        .repeatable = true,
        .run = review_in_workspace,
        .standard = review_without_workspace,
    },
    {
        .name = "post_approved_review",
        .parameters =
            "{\"type\": \"object\", \"properties\": {\"commit\": {\"type\": \"string\"}," REVIEW_PARAMETERS "}}",
        .step = "Posting the review",
        .subject = "link",
        .needs = NEEDS_THREAD,
        .repeatable = true,
        .run = run_post_approved,
    },
    {0},
};
