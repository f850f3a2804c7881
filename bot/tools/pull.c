/* Pull requests and receipts. */
#include <string.h>

#include "base/error.h"
#include "base/json.h"
#include "base/text.h"
#include "bot/repos/overlay.h"
#include "bot/review/pulls/pulls.h"
#include "bot/tools/tool.h"

enum { MAX_TITLE = 250, MAX_BODY = 25000 }; /* a description may come to hold two, and has room for 65,536 characters */
enum { MAX_REVIEWERS = 10 };

/* Pushes what the branch still lacks, and gives the repository, its head and its base. */
typedef json_t *(*Prepare)(ToolCall *call, const char *title, GError **error);

static json_t *push_checkout(ToolCall *call, const char *title, GError **error)
{
    g_autoptr(Checkout) checkout = checkout_enter(call->tools->repos, call->context, call_repo(call), error);
    if (!checkout || !checkout_push(call->tools->repos, call->context, checkout, title, COMMIT_IF_BRANCH_IS_EMPTY,
                                    call->output, error))
        return NULL;
    return json_pack("{s:s, s:s, s:s}", "repo", checkout->grant->name, "branch", checkout->branch, "base",
                     checkout->base);
}

static json_t *push_overlay(ToolCall *call, const char *title, GError **error)
{
    g_autoptr(Tree) tree = overlay_enter(call->tools->repos, call->context, call_repo(call), NULL, error);
    if (!tree || !overlay_push(call->context, tree, title, call->output, error))
        return NULL;
    return json_pack("{s:s, s:s, s:s}", "repo", tree->row->repo, "branch", tree->row->branch, "base", tree->row->base);
}

static bool check_reviewers(const json_t *reviewers, GError **error)
{
    bool valid = json_array_size(reviewers) <= MAX_REVIEWERS;
    for (size_t i = 0; valid && i < json_array_size(reviewers); i++)
        valid = g_regex_match_simple("\\A@?([\\w.-]{1,100}/)?[\\w.-]{1,100}(\\[bot\\])?\\z",
                                     json_string_value(json_array_get(reviewers, i)) ?: "", G_REGEX_RAW, 0);
    return valid || fail(error, ERROR_INVALID,
                         "`reviewers` takes up to %d logins on the forge, or teams as ORG/TEAM" NEXT_STEP
                         "Ask in the thread for a login that you do not know.",
                         MAX_REVIEWERS);
}

static bool open_pull_request(ToolCall *call, Prepare prepare, const char *footnote, GError **error)
{
    g_autofree char *title = text_one_line(json_get_text(call->args, "title", ""), MAX_TITLE);
    const char *body = json_get_text(call->args, "body", "");
    const char *base = json_get_text(call->args, "base", "");
    if (!*title)
        return fail(error, ERROR_INVALID, "a pull request needs a title");
    if (strlen(body) > MAX_BODY)
        return fail(error, ERROR_TOO_LARGE, "a pull request's body may have at most %d bytes", MAX_BODY);
    const json_t *reviewers = json_object_get(call->args, "reviewers");
    if (!check_reviewers(reviewers, error) ||
        !pulls_look_before_push(call->tools->pulls, call->context, call_repo(call), error))
        return false;
    json_auto_t *pushed = prepare(call, title, error);
    ForgePull pull = {.head = json_get_text(pushed, "branch", ""),
                      .base = *base ? base : json_get_text(pushed, "base", ""),
                      .title = title,
                      .body = body};
    /* `!pr` only links a pull request that is open. `!publish`, which has a body, sends the model's text. */
    bool only_links = call->context->direct && !json_object_get(call->args, "body");
    PullProposal proposal = {json_get_text(pushed, "repo", ""), pull, footnote, call->key, reviewers, only_links};
    return pushed && pulls_open(call->tools->pulls, call->context, &proposal, call->output, error);
}

static bool run_open_pull_request(ToolCall *call, GError **error)
{
    return open_pull_request(call, push_checkout, NULL, error);
}

static bool open_untested_pull_request(ToolCall *call, GError **error)
{
    return open_pull_request(call, push_overlay, PUSH_UNTESTED, error);
}

static bool run_ready_for_review(ToolCall *call, GError **error)
{
    if (call->context->direct)
        return pulls_mark_ready(call->tools->pulls, call->context, json_get_text(call->args, "pull", ""), call->output,
                                error);
    return fail(error, ERROR_PERMISSION_DENIED,
                "only a person can say that a pull request is ready for review" NEXT_STEP
                "They can press the button in the thread, or send `!ready`.");
}

static bool run_receipt(ToolCall *call, GError **error)
{
    if (call->context->direct)
        return receipts_repeat(call->tools->receipts, call->context, call->output, error);
    return fail(error, ERROR_PERMISSION_DENIED,
                "only a person can have a receipt run again" NEXT_STEP "They can send `!receipt`.");
}

const Tool pull_tools[] = {
    {
        .name = "open_pull_request",
        .description =
            "Open a draft pull request from the current branch, following any template, and return its link. Call "
            "push first, or uncommitted changes are left out. Call it again to correct the title or the body, or to "
            "add reviewers. Thimble adds the check's result and the screenshots. You cannot mark it as ready.",
        .parameters = "{\"type\": \"object\", \"required\": [\"title\"], \"properties\": {"
                      "\"title\": {\"type\": \"string\", \"description\": \"One line that says what changes\"},"
                      "\"body\": {\"type\": \"string\", \"description\": \"Markdown for the reviewer: what changed, "
                      "why, and what you ran to check it\"},"
                      "\"base\": {\"type\": \"string\", \"description\": \"The branch to merge into, if not the one "
                      "that the work started from\"},"
                      "\"reviewers\": {\"type\": \"array\", \"items\": {\"type\": \"string\"}, \"description\": "
                      "\"Logins on the forge, or ORG/TEAM, to ask for a review\"}," REPO_PARAMETER "}}",
        .step = "Opening a pull request",
        .subject = "title",
        .needs = NEEDS_WORKSPACE,
        .offered_with = OFFER_WRITE | OFFER_FORGE,
        .repeatable = true,
        .run = run_open_pull_request,
        .standard = open_untested_pull_request,
    },
    {
        .name = "ready_for_review",
        .parameters = "{\"type\": \"object\", \"properties\": {\"pull\": {\"type\": \"string\"}}}",
        .step = "Marking it as ready",
        .subject = "pull",
        .needs = NEEDS_THREAD,
        .repeatable = true,
        .run = run_ready_for_review,
    },
    {
        .name = "repeat_receipt",
        .parameters = "{\"type\": \"object\", \"properties\": {}}",
        .step = "Asking for a receipt",
        .needs = NEEDS_THREAD,
        .repeatable = true,
        .run = run_receipt,
    },
    {0},
};
