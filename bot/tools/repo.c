/* Opening a repository, and pushing to it. */
#include "base/json.h"
#include "bot/repos/approvals.h"
#include "bot/repos/overlay.h"
#include "bot/repos/repos.h"
#include "bot/tools/existing.h"
#include "bot/tools/tree.h"

static bool run_push(ToolCall *call, GError **error)
{
    if (!pulls_look_before_push(call->tools->pulls, call->context, call_repo(call), error))
        return false;
    g_autoptr(Checkout) checkout = checkout_enter(call->tools->repos, call->context, call_repo(call), error);
    const char *message = json_get_text(call->args, "message", NULL);
    return checkout &&
           checkout_push(call->tools->repos, call->context, checkout, message, COMMIT_ALWAYS, call->output, error);
}

static WorkflowApproval *find_approval(ToolCall *call, GError **error)
{
    g_autoptr(WorkflowApproval) approval = NULL;
    if (!workflow_approval_in_force(call->tools->store, call->context->thread->id, &approval, error))
        return NULL;
    if (!approval)
        return or_null(fail(error, ERROR_APPROVAL_REQUIRED,
                            "nobody has approved a commit" NEXT_STEP
                            "A person can press the button in the thread, or send `!approve COMMIT`."));
    return pulls_look_before_push(call->tools->pulls, call->context, approval->repo, error) ? g_steal_pointer(&approval)
                                                                                            : NULL;
}

static bool run_push_approved(ToolCall *call, GError **error)
{
    g_autoptr(WorkflowApproval) approval = find_approval(call, error);
    g_autoptr(Checkout) checkout =
        approval ? checkout_enter(call->tools->repos, call->context, approval->repo, error) : NULL;
    return checkout &&
           checkout_push_approved(call->tools->repos, call->context, checkout, approval, call->output, error);
}

static bool push_approved_pack(ToolCall *call, GError **error)
{
    g_autoptr(WorkflowApproval) approval = find_approval(call, error);
    if (approval && !approval->pack)
        return fail(error, ERROR_NOT_FOUND,
                    "commit %.12s cannot be reached without a workspace" NEXT_STEP
                    "Push again, and approve what that asks for.",
                    approval->id);
    g_autoptr(Tree) tree =
        approval ? overlay_enter(call->tools->repos, call->context, approval->repo, NULL, error) : NULL;
    return tree && overlay_push_approved(call->context, tree, approval, call->output, error);
}

const Tool repo_tools[] = {
    {
        .name = "open_repo",
        .description = "Check out a repository on a branch of this thread's own, set it up, and make it the one where "
                       "commands and relative paths start. Returns its guidance and recipe. Other tools open the "
                       "default repository by themselves. Opening one again keeps the work in it.",
        .parameters =
            "{\"type\": \"object\", \"required\": [\"repo\"], \"properties\": {"
            "\"repo\": {\"type\": \"string\", \"description\": \"OWNER/NAME, or its URL\"},"
            "\"ref\": {\"type\": \"string\", \"description\": \"A branch, tag, commit or pull request's link to "
            "start from, if not the default branch. A new pull request aims at that branch.\"},"
            "\"continue\": {\"type\": \"boolean\", \"description\": \"Work on `ref` itself, as when asked to "
            "fix a pull request. Each push waits for approval.\"},"
            "\"branch\": {\"type\": \"string\", \"description\": \"A short name for the thread's branch; "
            "the prefix is added. A new name begins one from the base, an earlier one goes back to it.\"},"
            "\"discard\": {\"type\": \"boolean\", \"description\": \"In the standard tier only: drop the "
            "changes that are not pushed.\"}}}",
        .step = "Opening the repository",
        .subject = "repo",
        .needs = NEEDS_WORKSPACE,
        .offered_with = OFFER_REPO,
        .repeatable = true,
        .run = open_repo_in_workspace,
        .standard = open_repo_without_workspace,
    },
    {
        .name = "push",
        .description = "Commit and push this thread's branch, merging in what others pushed to it. It takes changes to "
                       "tracked files, files from write_file, your own commits and what is staged. First `git add` new "
                       "files from commands, and lock files that set-up changed; the result names what was left out. "
                       "If it waits for an approval, end your turn.",
        .parameters = "{\"type\": \"object\", \"properties\": {"
                      "\"message\": {\"type\": \"string\", \"description\": \"The commit message, in the style of the "
                      "repository's log: a short subject, then a blank line and why\"}," REPO_PARAMETER "}}",
        .step = "Pushing",
        .subject = "message",
        .needs = NEEDS_WORKSPACE,
        .offered_with = OFFER_WRITE,
        .repeatable = true,
        .run = run_push,
        .standard = tree_push,
    },
    {
        .name = "push_approved",
        .parameters = "{\"type\": \"object\", \"properties\": {\"pack\": {\"type\": \"string\"}," REPO_PARAMETER "}}",
        .step = "Pushing",
        .subject = "repo",
        .needs = NEEDS_WORKSPACE,
        .repeatable = true,
        .run = run_push_approved,
        .standard = push_approved_pack,
        .standard_if = "pack",
    },
    {0},
};
