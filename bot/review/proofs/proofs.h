/* Keeps a proof of each granted repository's recipe: made in the background once it has a base, and when an admin asks.
 */
#pragma once
#include "bot/repos/spares/spares.h"

typedef struct Proofs Proofs;

/* Nothing runs unasked until proofs_start. */
Proofs *proofs_new(Repos *repos, Spares *spares);
G_GNUC_WARN_UNUSED_RESULT bool proofs_start(Proofs *proofs, GError **error);
void proofs_stop(Proofs *proofs);
void proofs_free(Proofs *proofs);

/* Proves the recipe again, unless a proof that was asked for is under way. With `waits`, returns once that has ended.
 */
G_GNUC_WARN_UNUSED_RESULT
bool proofs_ask(Proofs *proofs, const char *repo, bool waits, Wait wait, GError **error);

/* The default branch's recipe as recipe_describe gives it, with proof_attach's results, and {"repo", "commit",
 * "proving": whether a proof waits or runs, "proof": as proof_summarise, or null if this recipe has none}. Unless it
 * `fetches`, a recent fetch will do. */
json_t *proofs_describe(Proofs *proofs, const char *repo, bool fetches, Wait wait, GError **error);
