#include "bot/store/schedules.h"

#include "bot/store/messages.h"
#include "bot/store/sql.h"

ROW_TYPE(state_row, ScheduleState, COLUMN(ScheduleState, name), COLUMN(ScheduleState, timing),
         COLUMN(ScheduleState, planned_ms), COLUMN(ScheduleState, due_ms), NULLABLE(ScheduleState, pending),
         COLUMN(ScheduleState, skipped), NULLABLE(ScheduleState, problem));
ROW_TYPE(run_row, RunRow, COLUMN(RunRow, thread), COLUMN(RunRow, started_ms), COLUMN(RunRow, cost_micros),
         COLUMN(RunRow, outcome), NULLABLE(RunRow, link));

GPtrArray *schedule_states_list(Store *store, GError **error)
{
    return store_all(store, &state_row, error, "SELECT * FROM schedule_states");
}

bool schedule_state_find(Store *store, const char *name, ScheduleState **state, GError **error)
{
    return store_one(store, &state_row, state, error, "SELECT * FROM schedule_states WHERE name = ?", sql_text(name));
}

bool schedule_state_save(Store *store, const ScheduleState *state, GError **error)
{
    return store_exec(store, error, "REPLACE INTO schedule_states VALUES (?, ?, ?, ?, ?, ?, ?)", sql_text(state->name),
                      sql_text(state->timing), sql_int(state->planned_ms), sql_int(state->due_ms),
                      sql_text(state->pending), sql_int(state->skipped), sql_json(state->problem));
}

bool schedule_state_delete(Store *store, const char *name, GError **error)
{
    return store_exec(store, error, "DELETE FROM schedule_states WHERE name = ?", sql_text(name));
}

bool schedule_states_skip_to(Store *store, int64_t at_ms, GError **error)
{
    return store_exec(store, error, "UPDATE schedule_states SET pending = NULL, due_ms = 0, planned_ms = ?",
                      sql_int(at_ms));
}

#define ITS_TURNS "turns JOIN messages ON messages.id = turns.message AND person = ?1"

bool runs_find_going(Store *store, const char *principal, bool *going, GError **error)
{
    return store_exists(store, going, error,
                        "SELECT 1 FROM " ITS_TURNS " WHERE outcome IS NULL"
                        " UNION ALL SELECT 1 FROM messages WHERE " MESSAGE_IS_WAITING " AND person = ?1"
                        " UNION ALL SELECT 1 FROM receipts WHERE state IN ('pushed', 'due', 'queued')"
                        "  AND EXISTS (SELECT 1 FROM " ITS_TURNS " WHERE turns.id = receipts.turn)",
                        sql_text(principal));
}

GStrv runs_open_pulls(Store *store, const char *principal, GError **error)
{
    return store_texts(store, error,
                       "SELECT url AS value FROM pulls JOIN threads ON threads.id = thread"
                       " WHERE NOT settled AND state = 'open' AND threads.requester = ? ORDER BY pulls.id DESC LIMIT 5",
                       sql_text(principal));
}

GPtrArray *runs_list(Store *store, const char *principal, int64_t limit, GError **error)
{
    return store_all(store, &run_row, error,
                     "SELECT id AS thread, created_ms AS started_ms, link,"
                     " (SELECT ifnull(sum(cost_micros), 0) FROM usage WHERE thread = t.id) AS cost_micros,"
                     " ifnull((SELECT ifnull(outcome, 'running') FROM " ITS_TURNS
                     "  WHERE turns.thread = t.id ORDER BY turns.id DESC LIMIT 1),"
                     "  iif(EXISTS (SELECT 1 FROM messages WHERE thread = t.id AND person = ?1 AND state = 'waiting'),"
                     "      'running', 'not started')) AS outcome"
                     " FROM (SELECT * FROM threads WHERE requester = ?1 AND surface != 'deleted'"
                     "  ORDER BY id DESC LIMIT ?2) AS t ORDER BY id DESC",
                     sql_text(principal), sql_int(limit));
}
