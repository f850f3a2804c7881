#include "bot/store/proofs.h"

#include "bot/store/sql.h"

ROW_TYPE(proof_row, ProofRow, COLUMN(ProofRow, repo), COLUMN(ProofRow, digest), COLUMN(ProofRow, is_final),
         COLUMN(ProofRow, summary), COLUMN(ProofRow, results));
ROW_TYPE(proposal_row, ProposalRow, COLUMN(ProposalRow, id), COLUMN(ProposalRow, repo), COLUMN(ProposalRow, commands),
         COLUMN(ProposalRow, replaces));

bool proof_row_find(Store *store, const char *repo, ProofRow **row, GError **error)
{
    return store_one(store, &proof_row, row, error, "SELECT * FROM proofs WHERE repo = ?", sql_text(repo));
}

bool proof_row_put(Store *store, const ProofRow *row, GError **error)
{
    return store_exec(store, error,
                      "REPLACE INTO proofs (repo, digest, is_final, summary, results) VALUES (?, ?, ?, ?, ?)",
                      sql_text(row->repo), sql_text(row->digest), sql_int(row->is_final), sql_json(row->summary),
                      sql_json(row->results));
}

bool proof_row_delete(Store *store, const char *repo, GError **error)
{
    return store_exec(store, error, "DELETE FROM proofs WHERE repo = ?", sql_text(repo));
}

GStrv proof_rows_repos(Store *store, GError **error)
{
    return store_texts(store, error, "SELECT repo AS value FROM proofs");
}

bool proposal_row_put(Store *store, int64_t thread, const ProposalRow *row, GError **error)
{
    return store_exec(
        store, error, "REPLACE INTO proposals (thread, id, repo, commands, replaces) VALUES (?, ?, ?, ?, ?)",
        sql_int(thread), sql_text(row->id), sql_text(row->repo), sql_json(row->commands), sql_json(row->replaces));
}

bool proposal_row_find(Store *store, int64_t thread, const char *id, ProposalRow **row, GError **error)
{
    return store_one(store, &proposal_row, row, error, "SELECT * FROM proposals WHERE thread = ? AND id = ?",
                     sql_int(thread), sql_text(id));
}
