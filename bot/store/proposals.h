/* The table `proposals`: what the model has proposed in a thread, for a person to accept. Use it through
 * bot/conversation/proposals.h. */
#pragma once
#include "bot/store/store.h"

typedef enum { PROPOSAL_WAITING, PROPOSAL_ACCEPTED, PROPOSAL_DECLINED } ProposalState;

typedef struct {
    int64_t thread;
    char *id;
    char *kind; /* the direct command that accepts it */
    json_t *content;
    int64_t asking_turn; /* whose request goes on once it is decided, or 0 */
    ProposalState state;
    int64_t message; /* that decided it, or 0 */
} ProposalRow;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ProposalRow, row_free)

/* Does nothing if the thread has one with that id. */
G_GNUC_WARN_UNUSED_RESULT bool proposal_row_add(Store *store, const ProposalRow *row, GError **error);

/* Each sets `*row`, to NULL if there is none. */
G_GNUC_WARN_UNUSED_RESULT
bool proposal_row_find(Store *store, int64_t thread, const char *id, ProposalRow **row, GError **error);
G_GNUC_WARN_UNUSED_RESULT
bool proposal_row_decided_in(Store *store, int64_t turn, ProposalRow **row, GError **error);

/* Stores its state and message. */
G_GNUC_WARN_UNUSED_RESULT bool proposal_row_decide(Store *store, const ProposalRow *row, GError **error);

/* What that message decided waits again. */
G_GNUC_WARN_UNUSED_RESULT bool proposal_row_release(Store *store, int64_t thread, int64_t message, GError **error);
