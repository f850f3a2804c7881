#include "bot/agent/last_start.h"

#include "base/keyed_lock.h"

enum { APART_S = 10, SUSPECT_AFTER_STARTS = 2 };

struct LastStarts {
    Store *store;
    KeyedLock *lock;
    int64_t previous_turn; /* the last one that was let through, or 0 */
    Wait apart;            /* ends when the next may go */
};

LastStarts *last_starts_new(Store *store)
{
    LastStarts *starts = g_new(LastStarts, 1);
    *starts = (LastStarts){.store = store, .lock = keyed_lock_new()};
    return starts;
}

void last_starts_free(LastStarts *starts)
{
    keyed_lock_free(starts->lock);
    g_free(starts);
}

bool last_starts_survey(LastStarts *starts, GError **error)
{
    bool suspects = false;
    if (!turns_any_stalled(starts->store, SUSPECT_AFTER_STARTS, MAX_STALLED_STARTS - 2, &suspects, error))
        return false;
    starts->apart = wait_seconds(suspects ? APART_S : 0, NULL);
    return true;
}

/* The previous turn has not crashed the service in its time, so what happens next is not counted against it. */
static bool clear_previous(LastStarts *starts, GError **error)
{
    g_autoptr(Transaction) transaction = store_begin(starts->store, error);
    g_autoptr(TurnRow) previous = NULL;
    if (!transaction || !turn_get(starts->store, starts->previous_turn, &previous, error))
        return false;
    if (!previous || previous->stalled_starts != MAX_STALLED_STARTS)
        return true;
    return turn_set_stalled_starts(starts->store, previous->id, MAX_STALLED_STARTS - 1, error) &&
           store_commit(transaction, error);
}

bool last_start_await(LastStarts *starts, Turn *turn, GError **error)
{
    g_autoptr(HeldKey) held = keyed_lock_acquire(starts->lock, "", turn->wait, error);
    if (!held || starts->previous_turn == turn->id)
        return held != NULL;
    double left_s = wait_remaining_ms(starts->apart) / 1000.0;
    if (left_s > 0)
        turn_progress(turn, "Waiting after a restart", NULL);
    if (!wait_sleep(left_s, turn->wait, error) || !clear_previous(starts, error))
        return false;
    starts->previous_turn = turn->id;
    starts->apart = wait_seconds(APART_S, NULL);
    return true;
}
