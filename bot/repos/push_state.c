#include "bot/repos/push_state.h"

#include "base/error.h"

/* A remote may go on working on a push after the connection has gone, for example in a hook. */
enum { GRACE_S = 60, WATCH_S = 15 * 60, LONGEST_PAUSE_S = 10 * 60 };

#define TO(state, effects) \
    { \
        true, state, effects \
    }
#define REFUSE TO(PUSH_REFUSED, PUSH_RECORD_FAILURE)
#define ARRIVE TO(PUSH_ARRIVED, PUSH_RECORD_ARRIVAL | PUSH_FORGET)

static const PushStep steps[PUSH_STATES][PUSH_EVENTS] = {
    [PUSH_NEW][PUSH_REF_PASSED] = TO(PUSH_CHECKED, 0),
    [PUSH_NEW][PUSH_FAILED] = REFUSE,

    [PUSH_CHECKED][PUSH_COMMITS_PASSED] = TO(PUSH_INSPECTED, 0),
    [PUSH_CHECKED][PUSH_NEEDS_APPROVAL] = TO(PUSH_AWAITING_APPROVAL, PUSH_ASK_APPROVAL | PUSH_RECORD_FAILURE),
    [PUSH_CHECKED][PUSH_FAILED] = REFUSE,

    [PUSH_INSPECTED][PUSH_BEGIN_SEND] = TO(PUSH_SENDING, PUSH_STORE),
    [PUSH_INSPECTED][PUSH_FAILED] = REFUSE,

    [PUSH_SENDING][PUSH_ACCEPTED] = ARRIVE,
    [PUSH_SENDING][PUSH_FAILED] = TO(PUSH_REFUSED, PUSH_RECORD_FAILURE | PUSH_FORGET),
    [PUSH_SENDING][PUSH_NO_ANSWER] = TO(PUSH_UNKNOWN, PUSH_START_CLOCK),

    [PUSH_UNKNOWN][PUSH_FOUND] = ARRIVE,
    [PUSH_UNKNOWN][PUSH_NOT_FOUND_YET] = TO(PUSH_UNKNOWN, 0),
    [PUSH_UNKNOWN][PUSH_NOT_FOUND] = TO(PUSH_MISSING, PUSH_RECORD_FAILURE),
    [PUSH_UNKNOWN][PUSH_SUPERSEDED] = TO(PUSH_REFUSED, PUSH_RECORD_FAILURE | PUSH_FORGET),

    [PUSH_MISSING][PUSH_FOUND] = ARRIVE,
    [PUSH_MISSING][PUSH_NOT_FOUND_YET] = TO(PUSH_MISSING, 0),
    [PUSH_MISSING][PUSH_NOT_FOUND] = TO(PUSH_MISSING, 0),
    [PUSH_MISSING][PUSH_SUPERSEDED] = TO(PUSH_REFUSED, PUSH_FORGET),
};

PushStep push_step(PushState state, PushEvent event)
{
    return steps[state][event];
}

PushEvent push_event_of_send(const GError *failure, bool cancelled)
{
    if (!failure)
        return PUSH_ACCEPTED;
    /* ERROR_FAILED is a job that died. */
    bool unanswered = cancelled || error_is(failure, ERROR_PUSH_UNKNOWN) || error_is(failure, ERROR_TIMED_OUT) ||
                      error_is(failure, ERROR_FAILED);
    return unanswered ? PUSH_NO_ANSWER : PUSH_FAILED;
}

PushEvent push_event_of_tip(const TipFacts *facts)
{
    /* Someone may have pushed on top of it. But a forced push back to an ancestor was in the history all along. */
    if (facts->tip_is_commit || (facts->tip_has_commit && !(facts->forced && facts->tip_has_old_tip)))
        return PUSH_FOUND;
    return facts->remote_hung_up || facts->age_s >= GRACE_S ? PUSH_NOT_FOUND : PUSH_NOT_FOUND_YET;
}

double push_next_look_s(PushState state, int64_t age_s)
{
    bool watched = state == PUSH_UNKNOWN || (state == PUSH_MISSING && age_s < WATCH_S);
    return watched ? CLAMP((double)age_s / 4, 1, LONGEST_PAUSE_S) : -1;
}
