/* A turn: the work that one message starts, on a thread of its own. After a restart
 * the same turn runs again from the top, with the same id, and skips the steps that it has stored. */
#pragma once
#include "bot/config/config.h"
#include "bot/conversation/context.h"
#include "bot/conversation/posts.h"

typedef struct {
    Conversations *conversations;
    Thread *thread;
    int64_t id;
    int64_t started_ms;
    Principal requester;     /* whose authority it has */
    Wait wait;               /* ends on stop, pause, revoke or shutdown, and at turn_max_s */
    json_t *plan;            /* see Progress */
    bool knows_standard;     /* it has been told why it lacks the coding tier */
    unsigned store_failures; /* store_outage_failures, when it last stored a step */
} Turn;

/* Shows what the turn is doing now. `detail` may be NULL. */
void turn_progress(Turn *turn, const char *step, const char *detail);

/* Shows that the turn has ended: "done", "failed" or "stopped". */
void turn_progress_end(Turn *turn, const char *outcome);

/* True once the service is going down. Store no result then: the next start takes the turn up again. */
bool turn_is_suspended(const Turn *turn);

/* True if the store has failed it for a full disk or a lock, since its last step. Record no failure then. */
bool turn_awaits_store(const Turn *turn);

/* Takes what the model has not seen yet, oldest first: notes, direct commands and messages whose turn never began;
 * then the requests, which are the turn's own message and, if it is `steerable`, any that steer it.
 * [{"author": a name, or null for a note, "kind", "is_request", "text", "files", "context": [{"author", "text"}]}]
 * Call it inside the transaction that stores them in the transcript. */
json_t *turn_take_input(Store *store, Config *config, Turn *turn, bool steerable, GError **error);

/* For work that the turn does. Its progress is the turn's; the caller adds where notices go. */
Context turn_context(Turn *turn);
