#include "bot/store/workflow_approvals.h"

#include "bot/store/sql.h"

ROW_TYPE(approval_row, WorkflowApproval, COLUMN(WorkflowApproval, id), COLUMN(WorkflowApproval, mirror),
         COLUMN(WorkflowApproval, repo), COLUMN(WorkflowApproval, is_public), NULLABLE(WorkflowApproval, pull));

/* A command that only sends what is there did not make the change. */
#define LAST_CHANGING_TURN \
    "(SELECT max(turns.id) FROM turns JOIN messages ON messages.id = message WHERE turns.thread = ?1 AND NOT" \
    " (kind = 'command' AND lower(substr(ltrim(text, '` '), 1, 3)) IN ('!ap', '!pu', '!pr')))"

bool workflow_approval_ask(Store *store, int64_t thread, const WorkflowApproval *approval, GError **error)
{
    return store_exec(store, error,
                      "INSERT INTO workflow_approvals (thread, mirror, id, repo, is_public, pull, turn)"
                      " VALUES (?1, ?2, ?3, ?4, ?5, ?6, " LAST_CHANGING_TURN ")"
                      " ON CONFLICT DO UPDATE SET is_public = 1, approved_by = NULL WHERE ?5 AND NOT is_public",
                      sql_int(thread), sql_text(approval->mirror), sql_text(approval->id), sql_text(approval->repo),
                      sql_int(approval->is_public), sql_json(approval->pull));
}

GStrv workflow_approval_requesters(Store *store, int64_t thread, const char *mirror, GError **error)
{
    return store_texts(store, error,
                       "WITH asked AS (SELECT turn FROM workflow_approvals WHERE thread = ?1 AND mirror = ?2"
                       " AND id NOT IN (SELECT id FROM pushed_commits WHERE thread = ?1 AND mirror = ?2))"
                       " SELECT person AS value FROM messages WHERE thread = ?1 AND person NOT NULL"
                       " AND (id IN (SELECT message FROM turns WHERE id IN asked) OR kind = 'words' AND turn IN asked)"
                       " UNION SELECT requester FROM threads, asked WHERE id = ?1 AND turn IS NULL",
                       sql_int(thread), sql_text(mirror));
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

GStrv workflow_approvals_given(Store *store, int64_t thread, const char *mirror, bool as_public, GError **error)
{
    return store_texts(
        store, error,
        "SELECT id AS value FROM workflow_approvals"
        " WHERE thread = ? AND mirror = ? AND approved_by IS NOT NULL AND pull IS NULL AND is_public >= ?",
        sql_int(thread), sql_text(mirror), sql_int(as_public));
}
