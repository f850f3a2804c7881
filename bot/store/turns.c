#include "bot/store/turns.h"

#include "base/wait.h"
#include "bot/store/messages.h"
#include "bot/store/sql.h"

static const char *const outcomes[] = {
    [TURN_OPEN] = "open", [TURN_DONE] = "done", [TURN_FAILED] = "failed", [TURN_STOPPED] = "stopped", NULL};

ROW_TYPE(turn_row, TurnRow, COLUMN(TurnRow, id), COLUMN(TurnRow, thread), COLUMN(TurnRow, message),
         NULLABLE(TurnRow, plan), NULLABLE(TurnRow, stop), ENUM_COLUMN(TurnRow, outcome, outcomes),
         COLUMN(TurnRow, started_ms), NULLABLE(TurnRow, ended_ms), COLUMN(TurnRow, stalled_starts));
ROW_TYPE(outcome_row, MessageOutcome, COLUMN(MessageOutcome, thread), ENUM_COLUMN(MessageOutcome, outcome, outcomes),
         NULLABLE(MessageOutcome, answer), NULLABLE(MessageOutcome, refusal_code));
ROW_TYPE(step_row, StepRow, COLUMN(StepRow, id), NULLABLE(StepRow, result));

#define TURN_COLUMNS \
    "id, thread, message, plan, stop, ifnull(outcome, 'open') AS outcome, started_ms, ended_ms, stalled_starts"

const char *turn_outcome_name(TurnOutcome outcome)
{
    return outcome == TURN_OPEN ? NULL : outcomes[outcome];
}

bool turn_get(Store *store, int64_t id, TurnRow **turn, GError **error)
{
    return store_one(store, &turn_row, turn, error, "SELECT " TURN_COLUMNS " FROM turns WHERE id = ?", sql_int(id));
}

bool turn_find_open(Store *store, int64_t thread, TurnRow **turn, GError **error)
{
    return store_one(store, &turn_row, turn, error,
                     "SELECT " TURN_COLUMNS " FROM turns WHERE thread = ? AND turns.outcome IS NULL", sql_int(thread));
}

bool turn_open_next(Store *store, int64_t thread, TurnRow **turn, GError **error)
{
    g_autoptr(Transaction) transaction = store_begin(store, error);
    g_autoptr(TurnRow) opened = NULL;
    if (!transaction ||
        !store_one(store, &turn_row, &opened, error,
                   "INSERT INTO turns (thread, message, started_ms, stalled_starts) SELECT thread, id, ?, 1"
                   " FROM messages WHERE thread = ? AND " MESSAGE_AWAITS_TURN " ORDER BY id LIMIT 1"
                   " RETURNING " TURN_COLUMNS,
                   sql_int(now_ms()), sql_int(thread)))
        return false;
    if (opened && !store_exec(store, error, "UPDATE messages SET state = 'assigned', turn = ? WHERE id = ?",
                              sql_int(opened->id), sql_int(opened->message)))
        return false;
    if (!store_commit(transaction, error))
        return false;
    *turn = g_steal_pointer(&opened);
    return true;
}

bool turn_has_earlier(Store *store, int64_t thread, int64_t id, bool *has_earlier, GError **error)
{
    return store_exists(store, has_earlier, error, "SELECT 1 FROM turns WHERE thread = ? AND id < ? LIMIT 1",
                        sql_int(thread), sql_int(id));
}

bool turn_last_ended_ms(Store *store, int64_t thread, int64_t *ended_ms, GError **error)
{
    return store_int(
        store, ended_ms, error,
        "SELECT ended_ms AS value FROM turns WHERE thread = ? AND outcome NOT NULL ORDER BY id DESC LIMIT 1",
        sql_int(thread));
}

GStrv turn_people_at_work(Store *store, int64_t thread, GError **error)
{
    return store_texts(store, error,
                       "SELECT DISTINCT person AS value FROM turns JOIN messages ON messages.id = message"
                       " WHERE turns.thread = ?1 AND person NOT NULL AND (outcome IS NULL"
                       " OR NOT EXISTS (SELECT 1 FROM turns WHERE thread = ?1 AND outcome IS NULL))",
                       sql_int(thread));
}

bool turns_any_stalled(Store *store, int64_t least, int64_t most, bool *any, GError **error)
{
    return store_exists(store, any, error,
                        "SELECT 1 FROM turns WHERE outcome IS NULL AND stalled_starts BETWEEN ? AND ? LIMIT 1",
                        sql_int(least), sql_int(most));
}

bool turn_set_plan(Store *store, int64_t id, const json_t *plan, GError **error)
{
    return store_exec(store, error, "UPDATE turns SET plan = ? WHERE id = ?", sql_json(plan), sql_int(id));
}

bool turn_set_stalled_starts(Store *store, int64_t id, int64_t count, GError **error)
{
    return store_exec(store, error, "UPDATE turns SET stalled_starts = ?1 WHERE id = ?2 AND stalled_starts != ?1",
                      sql_int(count), sql_int(id));
}

bool turn_close(Store *store, int64_t id, TurnOutcome outcome, GError **error)
{
    return store_exec(store, error, "UPDATE turns SET outcome = ?, ended_ms = ? WHERE id = ?",
                      sql_text(turn_outcome_name(outcome)), sql_int(now_ms()), sql_int(id));
}

bool turn_request_stop(Store *store, int64_t thread, int64_t before_message, const json_t *why, bool *found,
                       GError **error)
{
    return store_exists(store, found, error,
                        "UPDATE turns SET stop = coalesce(stop, ?3) WHERE thread = ?1 AND outcome IS NULL AND (?2 = 0"
                        " OR EXISTS (SELECT 1 FROM messages WHERE id = turns.message AND " MESSAGE_PRECEDES "))"
                        " RETURNING id",
                        sql_int(thread), sql_int(before_message), sql_json(why));
}

GArray *turns_stop_all(Store *store, const json_t *why, GError **error)
{
    if (!store_exec(store, error,
                    "INSERT INTO turns (thread, message, started_ms) SELECT thread, min(id), ? FROM messages"
                    " WHERE " MESSAGE_AWAITS_TURN
                    " AND thread NOT IN (SELECT thread FROM turns WHERE outcome IS NULL) GROUP BY thread",
                    sql_int(now_ms())) ||
        !messages_drop_all(store, error))
        return NULL;
    return store_ints(store, error, "UPDATE turns SET stop = ? WHERE outcome IS NULL RETURNING thread AS value",
                      sql_json(why));
}

bool turn_worked_on_repo(Store *store, int64_t id, bool *worked, GError **error)
{
    int64_t found = 0;
    bool read =
        store_int(store, &found, error,
                  "SELECT EXISTS (SELECT 1 FROM steps WHERE turn = ?1 AND (tool IN ('push', 'open_pull_request')"
                  " OR tool IN ('write_file', 'edit_file', 'remove_file', 'bash') AND EXISTS (SELECT 1 FROM turns"
                  " JOIN threads ON threads.id = turns.thread JOIN workspaces ON name = threads.workspace"
                  " JOIN checkouts ON checkouts.workspace = workspaces.id WHERE turns.id = ?1))) AS value",
                  sql_int(id));
    *worked = found != 0;
    return read;
}

bool message_outcome(Store *store, int64_t message, MessageOutcome **outcome, GError **error)
{
    return store_one(
        store, &outcome_row, outcome, error,
        "SELECT thread, CASE WHEN turn IS NOT NULL THEN (SELECT ifnull(outcome, 'open') FROM turns WHERE id = m.turn)"
        " WHEN state = 'waiting' THEN 'open' WHEN kind != 'instant' THEN 'stopped'"
        " WHEN EXISTS (SELECT 1 FROM turns WHERE thread = m.thread AND outcome IS NULL AND stop NOT NULL) THEN 'open'"
        " WHEN EXISTS (SELECT 1 FROM posts WHERE thread = m.thread AND key = 'message-' || m.id || '-refusal')"
        " THEN 'failed' ELSE 'done' END AS outcome,"
        " " LAST_ANSWER("m.thread", "m.turn") " AS answer,"
                                              " (SELECT result ->> '$.refusal.code' FROM steps WHERE id = (SELECT "
                                              "min(id) FROM steps WHERE turn = m.turn))"
                                              " AS refusal_code FROM messages AS m WHERE id = ?",
        sql_int(message));
}

bool step_find(Store *store, int64_t turn, const char *key, StepRow **step, GError **error)
{
    return store_one(store, &step_row, step, error, "SELECT id, result FROM steps WHERE turn = ? AND key = ?",
                     sql_int(turn), sql_text(key));
}

bool step_add_intent(Store *store, int64_t turn, const char *key, const char *tool, const json_t *args, int64_t *id,
                     GError **error)
{
    return store_int(store, id, error,
                     "INSERT INTO steps (turn, key, tool, args, started_ms) VALUES (?, ?, ?, coalesce(?, '{}'), ?)"
                     " RETURNING id AS value",
                     sql_int(turn), sql_text(key), sql_text(tool), sql_json(args), sql_int(now_ms()));
}

bool step_set_result(Store *store, int64_t id, const json_t *result, GError **error)
{
    return store_exec(store, error, "UPDATE steps SET result = ?, ended_ms = ? WHERE id = ?", sql_json(result),
                      sql_int(now_ms()), sql_int(id));
}
