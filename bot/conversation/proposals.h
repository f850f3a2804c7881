/* The model proposes, and a person accepts with a button, which sends the direct command `!KIND ID`. What takes effect
 * is what was stored with the post, and only one message can decide it. Who may accept is for each command to ask the
 * policy, before it claims. */
#pragma once
#include "bot/conversation/turn.h"
#include "bot/store/messages.h"
#include "bot/store/proposals.h"

typedef struct {
    const char *kind; /* the name of the direct command that accepts it */
    const char *key;  /* of the call that offers it, so that a repeat after a restart offers nothing new */
    const json_t *content;
    const char *text;  /* Markdown that shows all of the content */
    const char *label; /* of the button */
    /* A turn whose request waits for this, or 0. It can then also be declined, and either way the model goes on. */
    int64_t resumes_turn;
} ProposalOffer;

/* Stores the proposal with its post, and returns its id. */
char *proposal_offer(Conversations *conversations, Store *store, const Thread *thread, const ProposalOffer *offer,
                     GError **error);

/* By its id as someone typed it, whether or not it still waits. */
ProposalRow *proposal_find(Store *store, int64_t thread, const char *kind, const char *id, GError **error);

/* Accepts it for that message, or fails with ERROR_CONFLICT if another has decided it. After a restart the same
 * message claims it again, so the effect must be safe to repeat, or be a step of a turn. If an instant command then
 * fails, the proposal waits again. */
ProposalRow *proposal_claim(Store *store, const Message *message, const char *kind, const char *id, GError **error);

/* The same for the direct command that is this turn. */
ProposalRow *proposal_claim_in_turn(Store *store, const Turn *turn, const char *kind, const char *id, GError **error);

/* For one that a turn waits for, of any kind. */
ProposalRow *proposal_decline(Store *store, const Message *message, const char *id, GError **error);
