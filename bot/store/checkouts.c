#include "bot/store/checkouts.h"

#include "bot/store/sql.h"

enum { MAX_RECENT_THREADS = 500 };

static const char *const states[] = {
    [CHECKOUT_NEW] = "new", [CHECKOUT_ASLEEP] = "asleep", [CHECKOUT_READY] = "ready", NULL};

ROW_TYPE(checkout_row, CheckoutRow, COLUMN(CheckoutRow, workspace), COLUMN(CheckoutRow, repo),
         COLUMN(CheckoutRow, mirror), COLUMN(CheckoutRow, folder), COLUMN(CheckoutRow, default_branch),
         COLUMN(CheckoutRow, base), COLUMN(CheckoutRow, branch), ENUM_COLUMN(CheckoutRow, state, states),
         NULLABLE(CheckoutRow, recipe_commit));
ROW_TYPE(summary_row, CheckoutSummary, COLUMN(CheckoutSummary, repo), COLUMN(CheckoutSummary, branch),
         COLUMN(CheckoutSummary, base), NULLABLE(CheckoutSummary, pushed), NULLABLE(CheckoutSummary, pull_url),
         COLUMN(CheckoutSummary, current));
ROW_TYPE(ended_row, EndedPull, COLUMN(EndedPull, state), NULLABLE(EndedPull, head), NULLABLE(EndedPull, pushed));
ROW_TYPE(used_row, UsedRepo, COLUMN(UsedRepo, agent), COLUMN(UsedRepo, repo));

bool checkout_row_find(Store *store, int64_t workspace, const char *repo, CheckoutRow **row, GError **error)
{
    return store_one(store, &checkout_row, row, error,
                     "SELECT * FROM checkouts WHERE workspace = ?1 AND (?2 IS NULL OR repo = ?2)"
                     " ORDER BY opened DESC LIMIT 1",
                     sql_int(workspace), sql_text(repo));
}

bool checkout_row_of_mirror(Store *store, int64_t workspace, const char *mirror, CheckoutRow **row, GError **error)
{
    return store_one(store, &checkout_row, row, error, "SELECT * FROM checkouts WHERE workspace = ? AND mirror = ?",
                     sql_int(workspace), sql_text(mirror));
}

GPtrArray *checkout_rows(Store *store, int64_t workspace, GError **error)
{
    return store_all(store, &checkout_row, error, "SELECT * FROM checkouts WHERE workspace = ? ORDER BY repo",
                     sql_int(workspace));
}

CheckoutRow *checkout_row_put(Store *store, const CheckoutRow *row, GError **error)
{
    CheckoutRow *stored = NULL;
    bool put = store_one(store, &checkout_row, &stored, error,
                         "INSERT INTO checkouts (workspace, repo, mirror, folder, default_branch, base, branch,"
                         " recipe_commit, origin, origin_commit, state, opened)"
                         " VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?3, ?8, 'new',"
                         " NOT EXISTS (SELECT 1 FROM checkouts WHERE workspace = ?1))"
                         " ON CONFLICT DO UPDATE SET mirror = ?3, default_branch = ?5, recipe_commit = ?8 RETURNING *",
                         sql_int(row->workspace), sql_text(row->repo), sql_text(row->mirror), sql_text(row->folder),
                         sql_text(row->default_branch), sql_text(row->base), sql_text(row->branch),
                         sql_text(row->recipe_commit));
    return put ? stored : NULL;
}

bool checkout_origin(Store *store, int64_t workspace, const char *repo, char **mirror, GError **error)
{
    return store_text(store, mirror, error, "SELECT origin AS value FROM checkouts WHERE workspace = ? AND repo = ?",
                      sql_int(workspace), sql_text(repo));
}

bool checkout_origin_commit(Store *store, int64_t workspace, const char *repo, char **commit, GError **error)
{
    return store_text(store, commit, error,
                      "SELECT nullif(origin_commit, '') AS value FROM checkouts WHERE workspace = ? AND repo = ?",
                      sql_int(workspace), sql_text(repo));
}

/* Here and below, a statement that would change nothing matches no row, which saves a flush. */
bool checkout_make_current(Store *store, int64_t workspace, const char *repo, GError **error)
{
    return store_exec(store, error,
                      "UPDATE checkouts SET opened = (SELECT max(opened) + 1 FROM checkouts WHERE workspace = ?1)"
                      " WHERE workspace = ?1 AND repo = ?2"
                      " AND opened <= (SELECT max(opened) FROM checkouts WHERE workspace = ?1 AND repo != ?2)",
                      sql_int(workspace), sql_text(repo));
}

bool checkout_set_branch(Store *store, int64_t workspace, const char *repo, const char *base, const char *branch,
                         GError **error)
{
    return store_exec(store, error, "UPDATE checkouts SET base = ?, branch = ? WHERE workspace = ? AND repo = ?",
                      sql_text(base), sql_text(branch), sql_int(workspace), sql_text(repo));
}

bool checkout_former_base(Store *store, const CheckoutRow *row, const char *branch, char **base, GError **error)
{
    return store_text(store, base, error,
                      "SELECT base AS value FROM former_branches WHERE workspace = ?1 AND repo = ?2 AND branch = ?3"
                      " UNION ALL SELECT base FROM pulls WHERE mirror = ?4 AND branch = ?3 AND thread ="
                      " (SELECT threads.id FROM threads JOIN workspaces ON name = workspace WHERE workspaces.id = ?1)"
                      " LIMIT 1",
                      sql_int(row->workspace), sql_text(row->repo), sql_text(branch), sql_text(row->mirror));
}

bool checkout_start_over(Store *store, int64_t workspace, const char *repo, const char *base, const char *branch,
                         GError **error)
{
    return store_exec(store, error,
                      "UPDATE checkouts SET state = 'new', base = ?1, branch = ?2 WHERE workspace = ?3 AND repo = ?4"
                      " AND (state, base, branch) != ('new', ?1, ?2)",
                      sql_text(base), sql_text(branch), sql_int(workspace), sql_text(repo));
}

bool checkout_set_recipe_commit(Store *store, int64_t workspace, const char *mirror, const char *commit, GError **error)
{
    DEFER_FLUSH();
    return store_exec(
        store, error,
        "UPDATE checkouts SET recipe_commit = ?1 WHERE workspace = ?2 AND mirror = ?3 AND recipe_commit IS NOT ?1",
        sql_text(commit), sql_int(workspace), sql_text(mirror));
}

bool checkout_set_state(Store *store, int64_t workspace, const char *repo, CheckoutState state, GError **error)
{
    DEFER_FLUSH();
    return store_exec(store, error, "UPDATE checkouts SET state = ? WHERE workspace = ? AND repo = ?",
                      sql_text(states[state]), sql_int(workspace), sql_text(repo));
}

bool checkouts_mark_asleep(Store *store, int64_t workspace, GError **error)
{
    DEFER_FLUSH();
    return store_exec(store, error, "UPDATE checkouts SET state = 'asleep' WHERE workspace = ? AND state = 'ready'",
                      sql_int(workspace));
}

GPtrArray *checkout_summaries(Store *store, const WorkspaceRef *workspace, GError **error)
{
    return store_all(store, &summary_row, error,
                     "SELECT c.repo, c.branch, c.base, b.pushed, b.pull_url,"
                     " c.opened = (SELECT max(opened) FROM checkouts WHERE workspace = ?1) AS current"
                     " FROM checkouts c LEFT JOIN thread_branches b"
                     " ON b.mirror = c.mirror AND b.branch = c.branch AND b.thread = ?2"
                     " WHERE c.workspace = ?1 ORDER BY c.repo",
                     sql_int(workspace->id), sql_int(workspace->thread));
}

bool checkout_ended_pull(Store *store, const CheckoutRow *row, EndedPull **pull, GError **error)
{
    return store_one(
        store, &ended_row, pull, error,
        "SELECT * FROM (SELECT state, head, pushed FROM pulls JOIN thread_branches b USING (mirror, branch)"
        " WHERE mirror = ? AND branch = ? AND (NOT is_continued OR number = pull_number) AND b.thread ="
        " (SELECT threads.id FROM threads JOIN workspaces ON name = workspace WHERE workspaces.id = ?)"
        " ORDER BY id DESC LIMIT 1) WHERE state != 'open'",
        sql_text(row->mirror), sql_text(row->branch), sql_int(row->workspace));
}

GPtrArray *checkouts_used_since(Store *store, int64_t since_ms, int64_t limit, GError **error)
{
    return store_all(store, &used_row, error,
                     "SELECT agent, repo FROM (SELECT workspace AS name, updated_ms FROM threads"
                     " WHERE updated_ms > ? ORDER BY updated_ms DESC LIMIT ?) JOIN workspaces USING (name)"
                     " JOIN checkouts ON workspace = id GROUP BY agent, repo ORDER BY max(updated_ms) DESC LIMIT ?",
                     sql_int(since_ms), sql_int(MAX_RECENT_THREADS), sql_int(limit));
}
