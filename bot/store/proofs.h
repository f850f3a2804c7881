/* The table `proofs`: how each repository's recipe last ran. */
#pragma once
#include "bot/store/store.h"

typedef struct {
    char *repo;
    char *digest;    /* of the recipe that ran */
    bool is_final;   /* else it is worth running again once there is a new base */
    json_t *summary; /* these two as in bot/review/proofs/proof.h */
    json_t *results;
} ProofRow;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ProofRow, row_free)

/* Sets `*row`, to NULL if there is none. */
G_GNUC_WARN_UNUSED_RESULT bool proof_row_find(Store *store, const char *repo, ProofRow **row, GError **error);
G_GNUC_WARN_UNUSED_RESULT bool proof_row_put(Store *store, const ProofRow *row, GError **error);
G_GNUC_WARN_UNUSED_RESULT bool proof_row_delete(Store *store, const char *repo, GError **error);
GStrv proof_rows_repos(Store *store, GError **error);
