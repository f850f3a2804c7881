#include "bot/store/workflow_approvals.h"

#include "bot/store/sql.h"

ROW_TYPE(approval_row, WorkflowApproval, COLUMN(WorkflowApproval, id), COLUMN(WorkflowApproval, mirror),
         COLUMN(WorkflowApproval, repo));

bool workflow_approval_ask(Store *store, int64_t thread, const char *mirror, const char *repo, const char *commit,
                           GError **error)
{
    return store_exec(store, error,
                      "INSERT OR IGNORE INTO workflow_approvals (thread, mirror, id, repo) VALUES (?, ?, ?, ?)",
                      sql_int(thread), sql_text(mirror), sql_text(commit), sql_text(repo));
}

GPtrArray *workflow_approvals_matching(Store *store, int64_t thread, const char *prefix, GError **error)
{
    return store_all(store, &approval_row, error,
                     "SELECT * FROM workflow_approvals WHERE thread = ?1 AND substr(id, 1, length(?2)) = lower(?2)",
                     sql_int(thread), sql_text(prefix));
}

bool workflow_approval_give(Store *store, int64_t thread, const WorkflowApproval *approval, const char *person,
                            GError **error)
{
    return store_exec(store, error,
                      "UPDATE workflow_approvals SET approved_by = ? WHERE thread = ? AND mirror = ? AND id = ?",
                      sql_text(person), sql_int(thread), sql_text(approval->mirror), sql_text(approval->id));
}

GStrv workflow_approvals_given(Store *store, int64_t thread, const char *mirror, GError **error)
{
    return store_texts(store, error,
                       "SELECT id AS value FROM workflow_approvals"
                       " WHERE thread = ? AND mirror = ? AND approved_by IS NOT NULL",
                       sql_int(thread), sql_text(mirror));
}
