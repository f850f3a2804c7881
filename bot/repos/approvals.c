#include "bot/repos/approvals.h"

#include <string.h>

#include "bot/conversation/posts.h"
#include "bot/store/files.h"
#include "bot/store/history.h"
#include "bot/store/workflow_approvals.h"

enum { MAX_INLINE_PATCH = 2000, MIN_COMMIT_DIGITS = 7 };

static json_t *attach_patch(Repos *repos, const char *patch, GError **error)
{
    g_autoptr(GBytes) content = g_bytes_new(patch, strlen(patch));
    json_t *file = files_add(repos->store, "workflows.diff", content, error);
    return file ? json_pack("[o]", file) : NULL;
}

bool approval_ask(const Source *source, const Thread *thread, const char *commit, const char *patch, GError **error)
{
    Repos *repos = source->repos;
    bool fits = strlen(patch) <= MAX_INLINE_PATCH;
    json_auto_t *files = fits ? NULL : attach_patch(repos, patch, error);
    if (!fits && !files)
        return false;
    g_autofree char *shown = fits ? text_code_block(patch) : g_strdup("The change is attached.");
    g_autofree char *text = g_strdup_printf("Commit `%.12s` changes workflow files of %s. They can run with the "
                                            "repository's secrets, so it is pushed only if a person approves.\n%s",
                                            commit, source->grant->name, shown);
    g_autofree char *key = g_strdup_printf("approve:%s:%s", source->mirror, commit);
    json_auto_t *buttons = json_pack("[{s:s, s:s+, s:s}]", "label", "Approve and push", "command", "!approve ", commit,
                                     "style", "primary");
    return workflow_approval_ask(repos->store, thread->id, source->mirror, source->grant->name, commit, error) &&
           post_add(repos->conversations, thread, &(Post){.key = key, .text = text, .files = files, .buttons = buttons},
                    error);
}

char *repos_approve(Repos *repos, const Thread *thread, const char *person, const char *commit, GError **error)
{
    g_autoptr(GPtrArray) asked = workflow_approvals_matching(repos->store, thread->id, commit, error);
    if (!asked)
        return NULL;
    if (asked->len != 1 || strlen(commit) < MIN_COMMIT_DIGITS) {
        g_autofree char *typed = text_one_line(commit, 64);
        return or_null(fail(error, ERROR_NOT_FOUND,
                            "'%s' does not name one commit that is waiting for approval in this thread" NEXT_STEP
                            "Use the button on the request, or give the commit's id as it shows it.",
                            typed));
    }
    const WorkflowApproval *approval = asked->pdata[0];
    if (!workflow_approval_give(repos->store, thread->id, approval, person, error))
        return NULL;
    json_auto_t *detail = row_to_json(approval);
    history_record(repos->store, &(HistoryEntry){thread->id, person, "git.approve", approval->id, .detail = detail});
    return g_strdup(approval->repo);
}
