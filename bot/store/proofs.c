#include "bot/store/proofs.h"

#include "bot/store/sql.h"

ROW_TYPE(proof_row, ProofRow, COLUMN(ProofRow, repo), COLUMN(ProofRow, digest), COLUMN(ProofRow, is_final),
         COLUMN(ProofRow, summary), COLUMN(ProofRow, results));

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
