#include "bot/repos/approvals.h"

#include <string.h>

#include "bot/conversation/posts.h"
#include "bot/store/files.h"
#include "bot/store/history.h"

enum { MAX_INLINE_PATCH = 2000, MIN_COMMIT_DIGITS = 7 };

static json_t *attach_patch(Repos *repos, const char *patch, GError **error)
{
    g_autoptr(GBytes) content = g_bytes_new(patch, strlen(patch));
    json_t *file = files_add(repos->store, "workflows.diff", content, error);
    return file ? json_pack("[o]", file) : NULL;
}

bool approval_ask(const Source *source, const Thread *thread, const char *commit, const json_t *found, GError **error)
{
    Repos *repos = source->repos;
    const char *patch = json_get_text(found, "workflow_patch", "");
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
    return store_exec(repos->store, error, "INSERT OR IGNORE INTO workflow_approvals VALUES (?, ?, ?, ?, NULL)",
                      sql_int(thread->id), sql_text(source->mirror), sql_text(commit), sql_text(source->grant->name)) &&
           post_add(repos->conversations, thread, &(Post){.key = key, .text = text, .files = files, .buttons = buttons},
                    error);
}

json_t *approvals_given(const Source *source, const Thread *thread, GError **error)
{
    json_auto_t *rows =
        store_rows(source->repos->store, error,
                   "SELECT id FROM workflow_approvals WHERE thread = ? AND mirror = ? AND approved_by IS NOT NULL",
                   sql_int(thread->id), sql_text(source->mirror));
    return rows_column(rows, "id");
}

char *repos_approve(Repos *repos, const Thread *thread, const char *person, const char *commit, GError **error)
{
    json_auto_t *asked = store_rows(repos->store, error,
                                    "SELECT id, mirror, repo FROM workflow_approvals "
                                    "WHERE thread = ?1 AND substr(id, 1, length(?2)) = lower(?2)",
                                    sql_int(thread->id), sql_text(commit));
    if (!asked)
        return NULL;
    if (json_array_size(asked) != 1 || strlen(commit) < MIN_COMMIT_DIGITS) {
        g_autofree char *typed = text_one_line(commit, 64);
        return or_null(fail(error, ERROR_NOT_FOUND,
                            "'%s' does not name one commit that is waiting for approval in this thread" NEXT_STEP
                            "Use the button on the request, or give the commit's id as it shows it.",
                            typed));
    }
    const json_t *row = json_array_get(asked, 0);
    const char *id = json_get_text(row, "id", "");
    if (!store_exec(repos->store, error,
                    "UPDATE workflow_approvals SET approved_by = ? WHERE thread = ? AND mirror = ? AND id = ?",
                    sql_text(person), sql_int(thread->id), sql_text(json_get_text(row, "mirror", "")), sql_text(id)))
        return NULL;
    history_record(repos->store, &(HistoryEntry){thread->id, person, "git.approve", id, .detail = row});
    return g_strdup(json_get_text(row, "repo", ""));
}
