#include "bot/chat/slack/outbox_machine.h"

static DeliveryAction first_action(const DeliveryState *state)
{
    if (state->at.step < state->parts)
        return DELIVERY_RECORD;
    return state->at.step < state->parts + state->batches ? DELIVERY_UPLOAD : DELIVERY_FINISH;
}

DeliveryState delivery_start(size_t parts, size_t batches, const DeliveryRecord *record)
{
    DeliveryState state = {.at = record ? *record : (DeliveryRecord){0}, .parts = parts, .batches = batches};
    state.action = first_action(&state);
    if (record && state.action == DELIVERY_RECORD)
        state.action = DELIVERY_SEARCH;
    if (state.action == DELIVERY_UPLOAD && state.at.uploads > 0)
        state.action = DELIVERY_SHARE_AGAIN;
    return state;
}

static DeliveryAction after_success(DeliveryState *state)
{
    switch (state->action) {
    case DELIVERY_RECORD:
        return state->at.step < state->parts ? DELIVERY_SEND : DELIVERY_SHARE;
    case DELIVERY_UPLOAD:
        state->at.uploads++;
        return DELIVERY_RECORD;
    case DELIVERY_SHARE:
    case DELIVERY_SHARE_AGAIN:
        return DELIVERY_AWAIT_SHARE;
    case DELIVERY_GIVE_UP:
    case DELIVERY_FINISH:
        return DELIVERY_DONE;
    default:
        state->at = (DeliveryRecord){.step = state->at.step + 1};
        return first_action(state);
    }
}

static DeliveryAction after_failure(const DeliveryState *state, AttemptResult result)
{
    if (result == ATTEMPT_UNCERTAIN)
        return DELIVERY_RETRY;
    switch (state->action) {
    case DELIVERY_SEARCH:
        return DELIVERY_RECORD;
    case DELIVERY_SEND:
        return DELIVERY_GIVE_UP;
    case DELIVERY_SHARE_AGAIN: /* Slack refuses this if the first call did arrive. */
        return DELIVERY_AWAIT_SHARE;
    case DELIVERY_AWAIT_SHARE:
        return result == ATTEMPT_ABSENT && state->at.uploads < DELIVERY_MAX_UPLOADS ? DELIVERY_UPLOAD
                                                                                    : DELIVERY_SKIP_FILES;
    case DELIVERY_UPLOAD:
    case DELIVERY_SHARE:
        return DELIVERY_SKIP_FILES;
    default: /* A write to the store is never given up. */
        return DELIVERY_RETRY;
    }
}

DeliveryState delivery_next(DeliveryState state, AttemptResult result)
{
    DeliveryAction action = result == ATTEMPT_OK ? after_success(&state) : after_failure(&state, result);
    state.action = action;
    return state;
}

bool delivery_is_final(DeliveryState state)
{
    return state.action == DELIVERY_DONE || state.action == DELIVERY_RETRY;
}

/* A turn that has ended gets no new message: its answer says enough. */
static ProgressAction without_message(bool ended)
{
    return ended ? PROGRESS_FORGET : PROGRESS_RECORD;
}

ProgressState progress_start(ProgressRecord record, bool ended, bool replaced)
{
    ProgressAction action = record == PROGRESS_POSTED         ? PROGRESS_UPDATE
                            : record == PROGRESS_MAYBE_POSTED ? PROGRESS_SEARCH
                                                              : without_message(ended);
    return (ProgressState){.action = action, .ended = ended, .replaced = replaced};
}

static ProgressAction progress_after_success(ProgressState *state)
{
    switch (state->action) {
    case PROGRESS_SEARCH:
        return PROGRESS_SAVE_TS;
    case PROGRESS_SAVE_TS:
        return state->current ? PROGRESS_DONE : PROGRESS_UPDATE;
    case PROGRESS_UPDATE:
        return state->ended ? PROGRESS_FORGET : PROGRESS_DONE;
    case PROGRESS_RECORD:
        return PROGRESS_POST;
    case PROGRESS_POST:
        state->current = true;
        return PROGRESS_SAVE_TS;
    case PROGRESS_FORGET:
        return PROGRESS_DONE;
    default:
        return PROGRESS_RETRY;
    }
}

static ProgressAction progress_after_failure(ProgressState *state, AttemptResult result)
{
    if (result == ATTEMPT_UNCERTAIN)
        return PROGRESS_RETRY;
    switch (state->action) {
    case PROGRESS_SEARCH:
        return without_message(state->ended);
    case PROGRESS_POST:
        return PROGRESS_ROLL_BACK;
    case PROGRESS_UPDATE:
        /* A message that cannot be updated is replaced, but once only, or it would be at every tick. */
        if (result != ATTEMPT_REFUSED || (state->replaced && !state->ended))
            return PROGRESS_RETRY;
        state->replaced = true;
        return without_message(state->ended);
    default:
        return PROGRESS_RETRY;
    }
}

ProgressState progress_next(ProgressState state, AttemptResult result)
{
    ProgressAction action =
        result == ATTEMPT_OK ? progress_after_success(&state) : progress_after_failure(&state, result);
    state.action = action;
    return state;
}

bool progress_is_final(ProgressState state)
{
    return state.action == PROGRESS_DONE || state.action == PROGRESS_RETRY;
}
