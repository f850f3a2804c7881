#include "bot/store/workflow_approvals.h"

#include "bot/store/sql.h"

ROW_TYPE(approval_row, WorkflowApproval, COLUMN(WorkflowApproval, id), COLUMN(WorkflowApproval, mirror),
         COLUMN(WorkflowApproval, repo), COLUMN(WorkflowApproval, is_public), NULLABLE(WorkflowApproval, pull),
         NULLABLE(WorkflowApproval, branch), NULLABLE(WorkflowApproval, replaces), NULLABLE(WorkflowApproval, pack),
         NULLABLE(WorkflowApproval, parent), NULLABLE(WorkflowApproval, asking_turn),
         NULLABLE(WorkflowApproval, approving_turn), COLUMN(WorkflowApproval, is_continued),
         COLUMN(WorkflowApproval, changes_ci));

#define RUNNING_TURN "(SELECT max(id) FROM turns WHERE thread = ?1 AND outcome IS NULL)"

/* A command that only sends what is there did not make the change. */
#define LAST_CHANGING_TURN \
    "(SELECT max(turns.id) FROM turns JOIN messages ON messages.id = message WHERE turns.thread = ?1 AND NOT" \
    " (kind = 'command' AND lower(substr(ltrim(text, '` '), 1, 3)) IN ('!ap', '!pu', '!pr')))"

WorkflowApproval *workflow_approval_ask(Store *store, int64_t thread, const WorkflowApproval *approval, GError **error)
{
    WorkflowApproval *stored = NULL;
    bool asked =
        store_exec(
            store, error,
            "INSERT INTO workflow_approvals"
            " (thread, mirror, id, repo, is_public, pull, branch, replaces, pack, parent, is_continued, changes_ci,"
            " turn, asking_turn)"
            " VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, " LAST_CHANGING_TURN ", " RUNNING_TURN ")"
            " ON CONFLICT DO UPDATE SET is_public = is_public OR ?5, approved_by = NULL, branch = ?7,"
            " replaces = ?8, pack = ?9, parent = ?10, is_continued = ?11, changes_ci = changes_ci OR ?12,"
            " asking_turn = iif(approving_turn = excluded.asking_turn, asking_turn, excluded.asking_turn)",
            sql_int(thread), sql_text(approval->mirror), sql_text(approval->id), sql_text(approval->repo),
            sql_int(approval->is_public), sql_json(approval->pull), sql_text(approval->branch),
            sql_text(approval->replaces), sql_text(approval->pack), sql_text(approval->parent),
            sql_int(approval->is_continued), sql_int(approval->changes_ci)) &&
        store_one(store, &approval_row, &stored, error,
                  "SELECT * FROM workflow_approvals WHERE thread = ? AND mirror = ? AND id = ?", sql_int(thread),
                  sql_text(approval->mirror), sql_text(approval->id));
    return asked ? stored : NULL;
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

bool workflow_approval_was_asked_by(Store *store, const WorkflowApproval *approval, const char *person, bool *asked,
                                    GError **error)
{
    return store_exists(store, asked, error,
                        "SELECT 1 FROM turns JOIN messages ON messages.id = message WHERE turns.id = ? AND person = ?",
                        sql_int(approval->asking_turn), sql_text(person));
}

bool workflow_approval_give(Store *store, int64_t thread, const WorkflowApproval *approval, const char *person,
                            GError **error)
{
    return store_exec(store, error,
                      "UPDATE workflow_approvals SET approved_by = ?2, approving_turn = " RUNNING_TURN
                      " WHERE thread = ?1 AND mirror = ?3 AND id = ?4",
                      sql_int(thread), sql_text(person), sql_text(approval->mirror), sql_text(approval->id));
}

bool workflow_approval_in_force(Store *store, int64_t thread, WorkflowApproval **approval, GError **error)
{
    return store_one(store, &approval_row, approval, error,
                     "SELECT * FROM workflow_approvals WHERE thread = ?1 AND approved_by NOT NULL AND pull IS NULL"
                     " AND approving_turn = " RUNNING_TURN,
                     sql_int(thread));
}
