#include "bot/store/proposals.h"

#include "bot/store/sql.h"

static const char *const states[] = {"waiting", "accepted", "declined", NULL};
ROW_TYPE(proposal_row, ProposalRow, COLUMN(ProposalRow, thread), COLUMN(ProposalRow, id), COLUMN(ProposalRow, kind),
         COLUMN(ProposalRow, content), COLUMN(ProposalRow, asking_turn), ENUM_COLUMN(ProposalRow, state, states),
         NULLABLE(ProposalRow, message));

bool proposal_row_add(Store *store, const ProposalRow *row, GError **error)
{
    return store_exec(store, error,
                      "INSERT OR IGNORE INTO proposals (thread, id, kind, content, asking_turn) VALUES (?, ?, ?, ?, ?)",
                      sql_int(row->thread), sql_text(row->id), sql_text(row->kind), sql_json(row->content),
                      sql_int(row->asking_turn));
}

bool proposal_row_find(Store *store, int64_t thread, const char *id, ProposalRow **row, GError **error)
{
    return store_one(store, &proposal_row, row, error, "SELECT * FROM proposals WHERE thread = ? AND id = lower(?)",
                     sql_int(thread), sql_text(id));
}

bool proposal_row_decided_in(Store *store, int64_t turn, ProposalRow **row, GError **error)
{
    return store_one(store, &proposal_row, row, error,
                     "SELECT proposals.* FROM turns JOIN proposals USING (thread, message) WHERE turns.id = ?",
                     sql_int(turn));
}

bool proposal_row_decide(Store *store, const ProposalRow *row, GError **error)
{
    return store_exec(store, error, "UPDATE proposals SET state = ?, message = ? WHERE thread = ? AND id = ?",
                      sql_text(states[row->state]), sql_int(row->message), sql_int(row->thread), sql_text(row->id));
}

bool proposal_row_release(Store *store, int64_t thread, int64_t message, GError **error)
{
    return store_exec(store, error,
                      "UPDATE proposals SET state = 'waiting', message = NULL WHERE thread = ? AND message = ?",
                      sql_int(thread), sql_int(message));
}
