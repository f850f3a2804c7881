#include "bot/store/pulls.h"

#include "base/error.h"
#include "base/wait.h"
#include "bot/store/receipts.h"
#include "bot/store/sql.h"
#include "bot/store/turns.h"

static const char *const states[] = {[PULL_OPEN] = "open", [PULL_MERGED] = "merged", [PULL_CLOSED] = "closed", NULL};

ROW_TYPE(pull_row, Pull, COLUMN(Pull, id), COLUMN(Pull, thread), COLUMN(Pull, number), COLUMN(Pull, repo),
         COLUMN(Pull, mirror), COLUMN(Pull, branch), COLUMN(Pull, base), COLUMN(Pull, url),
         ENUM_COLUMN(Pull, state, states), NULLABLE(Pull, head), NULLABLE(Pull, pushed), COLUMN(Pull, requester),
         NULLABLE(Pull, title), COLUMN(Pull, summary), COLUMN(Pull, revised), NULLABLE(Pull, footnote),
         NULLABLE(Pull, record), COLUMN(Pull, polled_ms), COLUMN(Pull, active_ms), COLUMN(Pull, failures),
         NULLABLE(Pull, failing_ms), COLUMN(Pull, seen_post), NULLABLE(Pull, last_post), COLUMN(Pull, is_being_fixed),
         COLUMN(Pull, settled), COLUMN(Pull, is_foreign));
ROW_TYPE(auto_fix_row, AutoFix, COLUMN(AutoFix, key), COLUMN(AutoFix, subject), COLUMN(AutoFix, request),
         COLUMN(AutoFix, context), NULLABLE(AutoFix, pushed), NULLABLE(AutoFix, pushed_now), COLUMN(AutoFix, submitted),
         NULLABLE(AutoFix, ended), COLUMN(AutoFix, completed), NULLABLE(AutoFix, answer));

#define IS_BEING_FIXED "EXISTS (SELECT 1 FROM pull_rounds WHERE pull = pulls.id AND NOT answered)"
#define LAST_PUSHED \
    "(SELECT pushed FROM thread_branches b WHERE b.thread = pulls.thread AND mirror = pulls.mirror" \
    " AND branch = pulls.branch)"
#define SELECT_PULL \
    "SELECT *, " LAST_PUSHED " AS pushed," \
    " (SELECT max(id) FROM posts WHERE thread = pulls.thread) AS last_post, " IS_BEING_FIXED \
    " AS is_being_fixed FROM pulls"

const char *pull_state_name(PullState state)
{
    return states[state];
}

Pull *pull_get(Store *store, int64_t id, GError **error)
{
    Pull *pull = NULL;
    if (store_one(store, &pull_row, &pull, error, SELECT_PULL " WHERE id = ?", sql_int(id)) && !pull)
        fail(error, ERROR_NOT_FOUND, "there is no such pull request");
    return pull;
}

bool pull_last_for_branch(Store *store, const char *mirror, const char *branch, Pull **found, GError **error)
{
    return store_one(store, &pull_row, found, error,
                     SELECT_PULL " WHERE mirror = ? AND branch = ? ORDER BY id DESC LIMIT 1", sql_text(mirror),
                     sql_text(branch));
}

GPtrArray *pull_list_for_thread(Store *store, int64_t thread, GError **error)
{
    return store_all(store, &pull_row, error, SELECT_PULL " WHERE thread = ? ORDER BY id DESC", sql_int(thread));
}

GPtrArray *pull_list_unsettled(Store *store, const char *mirror, GError **error)
{
    return store_all(store, &pull_row, error,
                     SELECT_PULL " WHERE NOT settled AND (?1 IS NULL OR mirror = ?1) ORDER BY id DESC",
                     sql_text(mirror));
}

bool pull_upsert(Store *store, const Pull *pull, int64_t *id, GError **error)
{
    return store_int(store, id, error,
                     "INSERT INTO pulls (polled_ms, active_ms, thread, repo, mirror, branch, base, requester, summary,"
                     " footnote, number, url, record, title) VALUES (?1, ?1, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"
                     " ON CONFLICT (mirror, number) DO UPDATE SET state = 'open', settled = 0,"
                     " footnote = excluded.footnote, revised = revised OR excluded.summary NOT IN ('', summary),"
                     " summary = coalesce(nullif(excluded.summary, ''), summary) RETURNING id AS value",
                     sql_int(now_ms()), sql_int(pull->thread), sql_text(pull->repo), sql_text(pull->mirror),
                     sql_text(pull->branch), sql_text(pull->base), sql_text(pull->requester), sql_text(pull->summary),
                     sql_text(pull->footnote), sql_int(pull->number), sql_text(pull->url), sql_text(pull->record),
                     sql_text(pull->title));
}

bool pull_follow(Store *store, const Pull *pull, int64_t *id, GError **error)
{
    g_autoptr(Transaction) transaction = store_begin(store, error);
    return transaction &&
           store_int(
               store, id, error,
               "INSERT INTO pulls (polled_ms, active_ms, thread, repo, mirror, branch, base, number, url, head,"
               " requester, summary, is_foreign) VALUES (?1, ?1, ?, ?, ?, ?, ?, ?, ?, ?, '', '', 1)"
               " ON CONFLICT (mirror, number) DO UPDATE SET thread = excluded.thread, state = 'open', settled = 0,"
               " active_ms = ?1 WHERE is_foreign AND (thread != excluded.thread OR state != 'open')"
               " RETURNING id AS value",
               sql_int(now_ms()), sql_int(pull->thread), sql_text(pull->repo), sql_text(pull->mirror),
               sql_text(pull->branch), sql_text(pull->base), sql_int(pull->number), sql_text(pull->url),
               sql_text(pull->head)) &&
           store_exec(store, error, "UPDATE pull_rounds SET answered = 1, context = NULL WHERE pull = ?",
                      sql_int(*id)) &&
           store_commit(transaction, error);
}

bool pull_set_status(Store *store, int64_t id, PullState state, const char *head, const char *base, GError **error)
{
    return store_exec(store, error,
                      "UPDATE pulls SET state = ?, head = ?, base = ?, active_ms = ?, failing_ms = NULL WHERE id = ?",
                      sql_text(states[state]), sql_text(head), sql_text(base), sql_int(now_ms()), sql_int(id));
}

bool pull_set_title(Store *store, int64_t id, const char *title, GError **error)
{
    return store_exec(store, error, "UPDATE pulls SET title = ? WHERE id = ?", sql_text(title), sql_int(id));
}

bool pull_set_record(Store *store, int64_t id, const char *record, GError **error)
{
    return store_exec(store, error, "UPDATE pulls SET record = ? WHERE id = ?", sql_text(record), sql_int(id));
}

bool pull_set_failing_since(Store *store, int64_t id, int64_t since_ms, GError **error)
{
    return store_exec(store, error, "UPDATE pulls SET failing_ms = ?, active_ms = ? WHERE id = ?", sql_int(since_ms),
                      sql_int(now_ms()), sql_int(id));
}

bool pull_record_visit(Store *store, const Pull *pull, bool polled, bool succeeded, GError **error)
{
    return store_exec(store, error,
                      "UPDATE pulls SET polled_ms = iif(?2, ?1, polled_ms), failures = iif(?3, 0, failures + 1),"
                      " active_ms = iif(seen_post = ?4, active_ms, ?1), seen_post = ?4 WHERE id = ?5",
                      sql_int(now_ms()), sql_int(polled || !succeeded), sql_int(succeeded), sql_int(pull->last_post),
                      sql_int(pull->id));
}

bool pull_settle_ended(Store *store, int64_t thread, GError **error)
{
    return store_exec(store, error,
                      "UPDATE pulls SET settled = 1 WHERE thread = ? AND state != 'open' AND NOT " IS_BEING_FIXED,
                      sql_int(thread));
}

bool pull_has_own_commit(Store *store, const Pull *pull, const char *commit, bool *own, GError **error)
{
    return store_exists(store, own, error, "SELECT 1 FROM pushed_commits WHERE thread = ? AND mirror = ? AND id = ?",
                        sql_int(pull->thread), sql_text(pull->mirror), sql_text(commit));
}

bool pull_thread_has_work(Store *store, int64_t thread, bool *has_work, GError **error)
{
    return store_exists(
        store, has_work, error,
        "SELECT 1 FROM pulls WHERE thread = ?1 AND state = 'open' UNION ALL SELECT 1 FROM checkouts WHERE workspace ="
        " (SELECT workspaces.id FROM threads JOIN workspaces ON name = workspace WHERE threads.id = ?1)"
        " AND mirror IN (SELECT mirror FROM pulls WHERE thread = ?1)"
        " AND branch NOT IN (SELECT branch FROM pulls WHERE thread = ?1)",
        sql_int(thread));
}

GStrv pull_events(Store *store, int64_t pull, GError **error)
{
    return store_texts(store, error, "SELECT key AS value FROM pull_events WHERE pull = ?", sql_int(pull));
}

bool pull_event_add(Store *store, int64_t pull, const char *key, GError **error)
{
    return store_exec(store, error, "INSERT OR IGNORE INTO pull_events VALUES (?, ?)", sql_int(pull), sql_text(key));
}

bool auto_fix_add(Store *store, int64_t pull, const AutoFix *fix, GError **error)
{
    return store_exec(
        store, error,
        "INSERT INTO pull_rounds (key, pull, subject, request, context, pushed) VALUES (?, ?, ?, ?, ?, ?)",
        sql_text(fix->key), sql_int(pull), sql_text(fix->subject), sql_text(fix->request), sql_json(fix->context),
        sql_text(fix->pushed));
}

bool auto_fix_unanswered(Store *store, int64_t pull, AutoFix **found, GError **error)
{
    return store_one(
        store, &auto_fix_row, found, error,
        "SELECT r.key, r.subject, r.request, r.context, r.pushed, m.id IS NOT NULL AS submitted,"
        " " LAST_PUSHED " AS pushed_now,"
        " turns.outcome IS NOT NULL OR m.state = 'read' AND coalesce(m.turn, 0) = 0 AS ended,"
        " turns.outcome IS 'done' AS completed, " LAST_ANSWER(
            "pulls.thread", "turns.id") " AS answer FROM pull_rounds AS r"
                                        " JOIN pulls ON pulls.id = r.pull LEFT JOIN messages AS m ON m.thread = "
                                        "pulls.thread AND m.key = r.key"
                                        " LEFT JOIN turns ON turns.id = m.turn"
                                        " WHERE r.pull = ? AND NOT r.answered",
        sql_int(pull));
}

bool auto_fix_mark_answered(Store *store, const char *key, GError **error)
{
    return store_exec(store, error, "UPDATE pull_rounds SET answered = 1, context = NULL WHERE key = ?", sql_text(key));
}

bool auto_fix_count_in_a_row(Store *store, const Pull *pull, int64_t *count, GError **error)
{
    return store_int(
        store, count, error,
        "SELECT count(*) AS value FROM pull_rounds JOIN messages ON thread = ?1 AND messages.key = pull_rounds.key"
        " WHERE pull = ?2 AND id > (SELECT coalesce(max(id), 0) FROM messages WHERE thread = ?1"
        " AND kind IN ('words', 'command') AND key NOT IN (SELECT key FROM pull_rounds)"
        " AND key NOT LIKE '" RECEIPT_MESSAGE_KEY "%')",
        sql_int(pull->thread), sql_int(pull->id));
}

bool pull_template_mark_shown(Store *store, int64_t thread, const char *repo, const char *attempt, bool *first,
                              GError **error)
{
    int64_t same = 0;
    bool stored = store_int(store, &same, error,
                            "INSERT INTO templates_shown VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET call = call"
                            " RETURNING call = ?3 AS value",
                            sql_int(thread), sql_text(repo), sql_text(attempt));
    *first = same;
    return stored;
}
