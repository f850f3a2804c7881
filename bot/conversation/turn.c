#include "bot/conversation/turn.h"

#include "base/error.h"
#include "base/secret.h"
#include "base/text.h"
#include "bot/conversation/imitation.h"
#include "bot/conversation/posts.h"
#include "bot/store/outage.h"

enum { MAX_DETAIL = 200 };

static void show_progress(Turn *turn, const char *step, const char *detail, const char *outcome)
{
    g_autofree char *masked = detail ? secret_mask(detail) : NULL;
    g_autofree char *said = detail ? text_one_line(masked, MAX_DETAIL) : NULL;
    g_autofree char *line = detail ? imitation_label(said) : NULL;
    surface_progress(turn->conversations, turn->thread,
                     &(Progress){.turn = turn->id,
                                 .started_ms = turn->started_ms,
                                 .step = step,
                                 .detail = line,
                                 .plan = turn->plan,
                                 .outcome = outcome});
}

void turn_progress(Turn *turn, const char *step, const char *detail)
{
    show_progress(turn, step, detail, NULL);
}

void turn_progress_end(Turn *turn)
{
    show_progress(turn, "Finished", NULL, turn_outcome_name(turn->state.outcome));
}

bool turn_is_suspended(const Turn *turn)
{
    g_autoptr(GError) reason = NULL;
    return !wait_check(turn->wait, &reason) && error_is(reason, ERROR_INTERRUPTED);
}

bool turn_awaits_store(const Turn *turn)
{
    return store_outage_failures() != turn->store_failures;
}

WorkResult turn_work_result(const Turn *turn, const GError *refusal, bool failed)
{
    return (WorkResult){.refused = refusal != NULL,
                        .failed = failed,
                        .stopped = error_is(refusal, ERROR_STOPPED),
                        .shutting_down = turn_is_suspended(turn),
                        .store_failed = turn_awaits_store(turn)};
}

bool turn_commit_step(Store *store, Turn *turn, Transaction *transaction, GError **error)
{
    TurnState next = turn->state;
    turn_advance(&next, EVENT_STEP_FINISHED);
    if (!turn_set_stalled_starts(store, turn->id, next.stalled_starts, error) || !store_commit(transaction, error))
        return false;
    turn->state = next;
    return true;
}

static void show_step(void *turn, const char *step, const char *detail)
{
    turn_progress(turn, step, detail);
}

Context turn_context(Turn *turn)
{
    return (Context){.principal = turn->requester,
                     .agent = turn->thread->agent,
                     .thread = turn->thread,
                     .workspace = &turn->thread->workspace,
                     .began_ms = turn->started_ms,
                     .wait = turn->wait,
                     .show_progress = show_step,
                     .progress_data = turn};
}
