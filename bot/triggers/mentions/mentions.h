/* Thimble on the forge: it polls the repositories that an agent may write to, gives each mention to a thread, and
 * writes the answer where the mention was. */
#pragma once
#include "bot/triggers/triggers.h"
#include "git/forge/pulls.h"

typedef struct Mentions Mentions;

Mentions *mentions_new(Triggers *triggers);
G_GNUC_WARN_UNUSED_RESULT bool mentions_start(Mentions *mentions, GError **error);
void mentions_stop(Mentions *mentions);
void mentions_free(Mentions *mentions);

/* {"repositories": [{"repo", "agent", "channel", "state", "polled_ms", "problem"}],
 *  "mentions": [{"repo", "author", "url", "at_ms", "thread", "state"}]} */
json_t *mentions_describe(Mentions *mentions, int64_t limit, GError **error);

/* Whether a review, with its ForgeComments, is no work for the poller of pull requests: it is Thimble's own answer, or
 * it mentions Thimble, and is taken as a mention. */
G_GNUC_WARN_UNUSED_RESULT
bool mentions_claim_review(Config *config, Forge *forge, const ForgeReview *review, const GPtrArray *comments,
                           bool *claimed, Wait wait, GError **error);
