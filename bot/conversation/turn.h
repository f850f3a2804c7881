/* A running turn. After a restart it runs again from the top, with the same id, and skips the steps that it has
 * stored. */
#pragma once
#include "bot/config/config.h"
#include "bot/conversation/context.h"
#include "bot/conversation/posts.h"
#include "bot/conversation/turn_state.h"

typedef struct {
    Conversations *conversations;
    Thread *thread;
    int64_t id;
    int64_t started_ms;
    TurnState state;
    Principal requester;     /* whose authority it has */
    Wait wait;               /* ends on stop, pause, revoke or shutdown, and at turn_max_s */
    json_t *plan;            /* see Progress */
    bool knows_standard;     /* it has been told why it lacks the coding tier */
    unsigned store_failures; /* store_outage_failures, when it last stored a step */
} Turn;

/* Shows what the turn is doing now. `detail` may be NULL. */
void turn_progress(Turn *turn, const char *step, const char *detail);

/* Shows that the turn has ended, and how. */
void turn_progress_end(Turn *turn);

/* True once the service is going down. Store no result then: the next start takes the turn up again. */
bool turn_is_suspended(const Turn *turn);

/* True if the store has failed it for a full disk or a lock, since its last step. Record no failure then. */
bool turn_awaits_store(const Turn *turn);

/* How some of its work came back. `refusal` may be NULL. */
WorkResult turn_work_result(const Turn *turn, const GError *refusal, bool failed);

/* Commits the transaction that stores a finished step, and with it that the turn has made progress. */
G_GNUC_WARN_UNUSED_RESULT
bool turn_commit_step(Store *store, Turn *turn, Transaction *transaction, GError **error);

/* For work that the turn does. Its progress is the turn's; the caller adds where notices go. */
Context turn_context(Turn *turn);
