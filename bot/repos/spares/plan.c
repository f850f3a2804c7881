#include "bot/repos/spares/plan.h"

/* A job that is stalled gives up its place, so that it holds up no other repository. The maximums count those too. */
enum { FETCHES_AHEAD = 4, MAX_FETCHES = 64, MAX_BUILDS = 3 };

typedef struct {
    const BaseState *most_spares, *largest;
    int64_t used_mb;
    unsigned awaiting_build;
} Totals;

static Totals add_up(const BaseState *bases, size_t count)
{
    Totals totals = {0};
    for (const BaseState *base = bases; base < bases + count; base++) {
        totals.awaiting_build += base->needs_build;
        if (!base->exists)
            continue;
        totals.used_mb += base->size_mb * (1 + base->spares);
        if (base->spares > (totals.most_spares ? totals.most_spares->spares : 0))
            totals.most_spares = base;
        if (!totals.largest || base->size_mb > totals.largest->size_mb)
            totals.largest = base;
    }
    return totals;
}

/* The one with the fewest spares, of those for which another fits. */
static const BaseState *next_to_copy(const BaseState *bases, size_t count, int64_t wanted, int64_t fits_mb)
{
    const BaseState *found = NULL;
    for (const BaseState *base = bases; base < bases + count; base++)
        if (base->exists && !base->cannot_copy && base->size_mb <= fits_mb &&
            base->spares < (found ? found->spares : wanted))
            found = base;
    return found;
}

/* A repository with no base at all comes before one whose base is only behind, and then the one longest unchecked. */
static const BaseState *next_due(const BaseState *bases, size_t count, SpareAction action)
{
    const BaseState *found = NULL;
    for (const BaseState *base = bases; base < bases + count; base++)
        if ((action == SPARE_BUILD ? base->needs_build : base->needs_fetch) &&
            (!found || (found->exists == base->exists ? base->checked_ms < found->checked_ms : found->exists)))
            found = base;
    return found;
}

static SpareAction pick(SpareAction action, const BaseState *chosen, const BaseState *bases, size_t *which)
{
    *which = chosen ? (size_t)(chosen - bases) : 0;
    return chosen ? action : SPARE_REST;
}

SpareAction plan_next(const BaseState *bases, size_t count, SpareLimits limits, SpareLoad load, size_t *which)
{
    Totals totals = add_up(bases, count);
    int64_t fits_mb = limits.budget_mb - totals.used_mb;
    if (limits.room_mb < fits_mb)
        fits_mb = limits.room_mb;
    if (totals.most_spares && (fits_mb < 0 || totals.most_spares->spares > limits.spares))
        return pick(SPARE_DROP_SPARE, totals.most_spares, bases, which);
    if (fits_mb < 0)
        return pick(SPARE_DROP_BASE, totals.largest, bases, which);
    const BaseState *to_copy = load.copies == 0 ? next_to_copy(bases, count, limits.spares, fits_mb) : NULL;
    if (to_copy)
        return pick(SPARE_COPY, to_copy, bases, which);
    if (totals.awaiting_build && load.builds == load.stalled_builds && load.builds < MAX_BUILDS)
        return pick(SPARE_BUILD, next_due(bases, count, SPARE_BUILD), bases, which);
    bool may_fetch =
        load.fetches - load.stalled_fetches + totals.awaiting_build < FETCHES_AHEAD && load.fetches < MAX_FETCHES;
    return pick(SPARE_FETCH, may_fetch ? next_due(bases, count, SPARE_FETCH) : NULL, bases, which);
}
