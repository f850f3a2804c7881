#include "bot/agent/go_on.h"

#include <string.h>

#include "bot/agent/state.h"
#include "bot/store/receipts.h"
#include "bot/store/workflow_approvals.h"

/* The message is in the requester's name, so `what_happened` must hold none of the model's words. */
static bool go_on(Agent *agent, const Thread *thread, int64_t asking_turn, const char *key, const char *what_happened,
                  GError **error)
{
    g_autoptr(Message) request = NULL;
    if (!message_of_turn(agent->store, asking_turn, &request, error))
        return false;
    if (!request || request->kind != MESSAGE_WORDS || !request->person)
        return true;
    g_autofree char *text = g_strconcat(what_happened, " Go on with whatever is left of the request.", NULL);
    const Incoming incoming = {.surface = thread->surface,
                               .address = thread->address,
                               .key = key,
                               .from = principal_named(request->person, request->name, request->email),
                               .text = text};
    return agent_submit(agent, &incoming, error);
}

bool go_on_after_proposal(Agent *agent, const Thread *thread, const ProposalRow *proposal, GError **error)
{
    g_autofree char *key = g_strconcat("decided-", proposal->id, NULL);
    g_autofree char *text = g_strdup_printf("Proposal %s has been %s", proposal->id,
                                            proposal->state == PROPOSAL_ACCEPTED
                                                ? "accepted, and its result is above. Do not make that call again."
                                                : "declined. Do not propose it again.");
    return go_on(agent, thread, proposal->asking_turn, key, text, error);
}

static bool go_on_after_push(Agent *agent, const Thread *thread, GError **error)
{
    g_autoptr(WorkflowApproval) approval = NULL;
    if (!workflow_approval_in_force(agent->store, thread->id, &approval, error))
        return false;
    if (!approval)
        return true;
    g_autofree char *key = g_strconcat(APPROVED_MESSAGE_KEY, approval->id, NULL);
    g_autofree char *text =
        g_strdup_printf("Commit %.12s of %s has been approved and pushed.", approval->id, approval->repo);
    return go_on(agent, thread, approval->asking_turn, key, text, error);
}

bool go_on_take_receipt(Agent *agent, const Turn *turn, const char *key, GError **error)
{
    return !g_str_has_prefix(key, APPROVED_MESSAGE_KEY) ||
           receipt_move_to_turn(agent->store, turn->thread->id, key + strlen(APPROVED_MESSAGE_KEY), turn->id, error);
}

bool go_on_after_command(Agent *agent, const Turn *turn, bool failed, GError **error)
{
    g_autoptr(ProposalRow) proposal = NULL;
    if (!proposal_row_decided_in(agent->store, turn->id, &proposal, error))
        return false;
    if (!proposal)
        return failed || go_on_after_push(agent, turn->thread, error);
    /* A failure is a result too, for the model to work with. A stop is not. */
    return (failed && cancel_is_triggered(turn->wait.cancel)) ||
           go_on_after_proposal(agent, turn->thread, proposal, error);
}
