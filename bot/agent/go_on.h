/* Taking a request up again once a person has decided what the model was waiting for. */
#pragma once
#include "bot/agent/agent.h"
#include "bot/store/proposals.h"

/* Each starts a turn for whoever made the request, unless that was a direct command. Repeating one does nothing. */
G_GNUC_WARN_UNUSED_RESULT
bool go_on_after_proposal(Agent *agent, const Thread *thread, const ProposalRow *proposal, GError **error);

/* For the turn of a direct command, if it accepted a proposal or pushed an approved commit. */
G_GNUC_WARN_UNUSED_RESULT
bool go_on_after_command(Agent *agent, const Turn *turn, bool failed, GError **error);

/* Call it as a turn of the model's begins, with its message's key. One that goes on after an approval takes over the
 * receipt of the approved push, so that its answer is marked as being checked, and a failure resumes the work. */
G_GNUC_WARN_UNUSED_RESULT bool go_on_take_receipt(Agent *agent, const Turn *turn, const char *key, GError **error);
