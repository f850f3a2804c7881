#include "bot/repos/approvals.h"

#include <inttypes.h>
#include <string.h>

#include "base/dialect.h"
#include "bot/conversation/posts.h"
#include "bot/policy/authorize.h"
#include "bot/repos/access.h"
#include "bot/repos/branch_facts.h"
#include "bot/repos/push_record.h"
#include "bot/store/files.h"
#include "bot/store/history.h"
#include "bot/store/workflow_approvals.h"

enum { MAX_INLINE = 2000, MAX_BRANCH = 200, MIN_COMMIT_DIGITS = 7 };

typedef struct {
    WorkflowApproval row;
    const char *reason, *content, *file_name;
    const char *label, *command;
} Question;

static json_t *attach(Repos *repos, const Question *question, GError **error)
{
    g_autoptr(GBytes) content = g_bytes_new(question->content, strlen(question->content));
    json_t *file = files_add(repos->store, question->file_name, content, error);
    return file ? json_pack("[o]", file) : NULL;
}

static bool ask(Repos *repos, const Thread *thread, const Question *question, GError **error)
{
    g_autoptr(WorkflowApproval) row = workflow_approval_ask(repos->store, thread->id, &question->row, error);
    if (!row)
        return false;
    bool fits = strlen(question->content) <= MAX_INLINE;
    json_auto_t *files = fits ? NULL : attach(repos, question, error);
    if (!fits && !files)
        return false;
    g_autofree char *shown = fits ? text_code_block(question->content) : g_strdup("The change is attached.");
    g_autofree char *text = g_strconcat(question->reason, "\n", shown, NULL);
    g_autofree char *key = g_strdup_printf("approve%s:%s:%s:%" PRId64, row->is_public ? "-public" : "", row->mirror,
                                           row->id, row->approving_turn);
    json_auto_t *buttons = json_pack("[{s:s, s:s++, s:s}]", "label", question->label, "command", question->command, " ",
                                     row->id, "style", "primary");
    return post_add(repos->conversations, thread, &(Post){.key = key, .text = text, .files = files, .buttons = buttons},
                    error);
}

static char *explain_continued(const char *repo, const CommitToApprove *asked)
{
    g_autofree char *branch = post_format_code(asked->branch, MAX_BRANCH);
    const char *why = policy_branch_needs_admin(asked->continued);
    g_autofree char *who = why ? g_strdup_printf("That branch %s, so it is pushed only if an admin", why)
                           : asked->changes_ci
                               ? g_strdup("It is pushed only if an admin, or someone other than the requester,")
                               : g_strdup("It is pushed only if the requester or an admin");
    return g_strdup_printf("Commit `%.12s` would go to %s of %s, which is not this thread's branch.%s %s approves.",
                           asked->push->commit, branch, repo,
                           asked->changes_ci ? " It changes workflow files, which run with secrets." : "", who);
}

/* A button names only the commit, so an earlier one must not come to mean someone else's branch. */
static bool check_not_redirected(const Source *source, const Thread *thread, const CommitToApprove *asked,
                                 GError **error)
{
    g_autoptr(GPtrArray) earlier =
        workflow_approvals_matching(source->repos->store, thread->id, asked->push->commit, error);
    for (guint i = 0; earlier && i < earlier->len; i++) {
        const WorkflowApproval *approval = earlier->pdata[i];
        if (g_strcmp0(approval->branch, asked->branch) != 0)
            return fail(error, ERROR_CONFLICT,
                        "an approval of %.12s has been asked for another branch" NEXT_STEP
                        "Give the commit a new id, with `git commit --amend` or another message, and push again.",
                        approval->id);
    }
    return earlier != NULL;
}

static char *explain(const char *repo, const CommitToApprove *asked)
{
    if (asked->continued && !asked->private_repo)
        return explain_continued(repo, asked);
    if (asked->private_repo)
        return g_strdup_printf("Commit `%.12s` would go to %s, which is public, from a thread that has read %s, which "
                               "is not.%s It is pushed only if an admin approves.",
                               asked->push->commit, repo, asked->private_repo,
                               asked->changes_ci ? " It also changes workflow files, which run with secrets." : "");
    return g_strdup_printf(
        "Commit `%.12s` changes workflow files of %s. They can run with the repository's secrets, so "
        "it is pushed only if an admin, or someone other than the requester, approves.",
        asked->push->commit, repo);
}

bool approval_ask(const Source *source, const Thread *thread, const CommitToApprove *asked, GError **error)
{
    const Push *push = asked->push;
    if (asked->continued && !check_not_redirected(source, thread, asked, error))
        return false;
    /* Without a workspace nothing else holds the commit, once the thread's changes have moved on. */
    json_auto_t *pack = push->untested ? files_add_fd(source->repos->store, "commit.pack", push->file, error) : NULL;
    if (push->untested && !pack)
        return false;
    g_autofree char *reason = explain(source->grant->name, asked);
    Question question = {
        .row = {(char *)push->commit, source->mirror, source->grant->name, .is_public = asked->private_repo != NULL,
                .branch = (char *)asked->branch, .replaces = (char *)asked->replaces,
                .pack = (char *)json_get_text(pack, "id", NULL), .parent = (char *)push->parent,
                .is_continued = asked->continued != NULL, .changes_ci = asked->changes_ci},
        .reason = reason,
        .content = *asked->patch ? asked->patch : "(It only takes the branch forward to a commit of its base.)",
        .file_name = asked->private_repo || asked->continued ? "push.diff" : "workflows.diff",
        .label = "Approve and push",
        .command = "!approve"};
    return ask(source->repos, thread, &question, error);
}

bool approval_find_pushed(Source *source, const Context *context, const WorkflowApproval *approval, const char *branch,
                          bool *is_there, GString *out, GError **error)
{
    g_autoptr(Branch) row = NULL;
    const PendingPush wanted = {.mirror = source->mirror, .branch = (char *)branch, .commit_id = approval->id};
    PushEvent event = PUSH_NOT_FOUND;
    if (!push_settled_branch(source, context->thread->id, branch, &row, context->wait, error) ||
        !push_find_on_remote(source, &wanted, true, &event, context->wait, error))
        return false;
    *is_there = event == PUSH_FOUND;
    if (*is_there)
        g_string_append_printf(out, "Nothing new to push: `%s` of %s already has `%.12s`.\n", branch,
                               source->grant->name, approval->id);
    return true;
}

bool approval_check_pull(Source *source, const Context *context, const ForgePull *pull, const json_t *reviewers,
                         GError **error)
{
    g_autofree char *private_repo = NULL;
    if (!access_find_disclosure(source, context->thread, &private_repo, context->wait, error))
        return false;
    if (!private_repo)
        return true;
    char *repo = source->grant->name;
    json_auto_t *args = json_pack("{s:s, s:o, s:o, s:o}", "repo", repo, "title", json_text(pull->title), "body",
                                  json_text(pull->body), "base", json_text(pull->base));
    g_autofree char *names = json_array_size(reviewers) > 0 ? json_format(reviewers) : NULL;
    if (names)
        json_object_set_new(args, "reviewers", json_deep_copy(reviewers));
    g_autofree char *whole = json_format(args);
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, whole, -1);
    g_autofree char *content = g_strjoin("\n\n", pull->title, pull->body, names ? "Reviewers:" : NULL, names, NULL);
    g_autofree char *reason =
        g_strdup_printf(dialect_text("This text would go on a pull request of %s, which is public, from a thread "
                                     "that has read %s, which is not. It goes only if an admin approves."),
                        repo, private_repo);
    Question question = {{digest, source->mirror, repo, true, .pull = args},
                         reason,
                         content,
                         "pull-request.md",
                         "Approve and publish",
                         "!publish"};
    return ask(source->repos, context->thread, &question, error) &&
           fail(error, ERROR_APPROVAL_REQUIRED,
                "%s is public, and this thread has read %s, which is not" NEXT_STEP
                "An admin must approve the pull request's text in the thread, with the button or `!publish %.12s`.",
                repo, private_repo, digest);
}

/* The branch may have been protected, deleted or merged since the question was put. */
static bool check_branch_approver(Repos *repos, const Context *context, const WorkflowApproval *approval,
                                  const char *const *requesters, GError **error)
{
    const char *person = context->principal.id;
    g_autoptr(Source) source = source_open(repos, context_grantee(context), approval->repo, true, context->wait, error);
    g_autoptr(Branch) row = NULL;
    if (!source || !source_refresh(source, 0, context->wait, error) ||
        !branch_get(repos->store, context->thread->id, approval->mirror, approval->branch, &row, error))
        return false;
    g_assert(row);
    BranchFacts facts;
    if (!branch_facts_gather(source, row, &facts, context->wait, error) ||
        !workflow_approval_was_asked_by(repos->store, approval, person, &facts.by_requester, error))
        return false;
    facts.by_requester |= approval->changes_ci || g_strv_contains(requesters, person);
    return authorize(repos->config, error, ACTION_APPROVE_BRANCH, .principal = person, .branch = &facts);
}

static bool check_approver(Repos *repos, const Context *context, const WorkflowApproval *approval, GError **error)
{
    g_auto(GStrv) people = workflow_approval_requesters(repos->store, context->thread->id, approval->mirror, error);
    const char *const *requesters = (const char *const *)people;
    return requesters &&
           (!(approval->is_public || approval->changes_ci) ||
            authorize(repos->config, error, approval->is_public ? ACTION_APPROVE_PUBLIC : ACTION_APPROVE_CI,
                      .principal = context->principal.id, .requesters = requesters)) &&
           (!approval->is_continued || check_branch_approver(repos, context, approval, requesters, error));
}

json_t *repos_approve(Repos *repos, const Context *context, ApprovalKind kind, const char *id, GError **error)
{
    const Thread *thread = context->thread;
    const char *person = context->principal.id;
    g_autoptr(GPtrArray) asked = access_check(repos, thread, context->wait, error)
                                     ? workflow_approvals_matching(repos->store, thread->id, id, error)
                                     : NULL;
    if (!asked)
        return NULL;
    const WorkflowApproval *approval = asked->len == 1 ? asked->pdata[0] : NULL;
    if (!approval || strlen(id) < MIN_COMMIT_DIGITS || (approval->pull != NULL) != (kind == APPROVE_PULL)) {
        g_autofree char *typed = text_one_line(id, 64);
        return or_null(fail(error, ERROR_NOT_FOUND,
                            "'%s' does not name one %s that is waiting for approval in this thread" NEXT_STEP
                            "Use the button on the request, or give the id as it shows it.",
                            typed, kind == APPROVE_PULL ? dialect_text("pull request") : "commit"));
    }
    if (!check_approver(repos, context, approval, error) ||
        !workflow_approval_give(repos->store, thread->id, approval, person, error))
        return NULL;
    json_auto_t *detail = json_pack("{s:s, s:s, s:s, s:b, s:s*}", "id", approval->id, "mirror", approval->mirror,
                                    "repo", approval->repo, "public", approval->is_public, "branch", approval->branch);
    history_record(repos->store, &(HistoryEntry){thread->id, person, "git.approve", approval->id, .detail = detail});
    return approval->pull ? json_incref(approval->pull)
                          : json_pack("{s:s, s:s*}", "repo", approval->repo, "pack", approval->pack);
}
