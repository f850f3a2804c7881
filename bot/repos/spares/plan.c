#include "bot/repos/spares/plan.h"

typedef struct {
    const Stock *most_spares, *largest;
    int64_t used_mb;
} Totals;

static Totals add_up(const Stock *stocks, size_t count)
{
    Totals totals = {0};
    for (const Stock *stock = stocks; stock < stocks + count; stock++) {
        if (!stock->exists)
            continue;
        totals.used_mb += stock->size_mb * (1 + stock->spares);
        if (stock->spares > (totals.most_spares ? totals.most_spares->spares : 0))
            totals.most_spares = stock;
        if (!totals.largest || stock->size_mb > totals.largest->size_mb)
            totals.largest = stock;
    }
    return totals;
}

/* The one with the fewest spares, of those for which another fits. */
static const Stock *neediest(const Stock *stocks, size_t count, int64_t wanted, int64_t fits_mb)
{
    const Stock *found = NULL;
    for (const Stock *stock = stocks; stock < stocks + count; stock++)
        if (stock->exists && !stock->is_stuck && stock->size_mb <= fits_mb &&
            stock->spares < (found ? found->spares : wanted))
            found = stock;
    return found;
}

/* A repository with no base at all comes before one whose base is only behind. */
static const Stock *first_due(const Stock *stocks, size_t count)
{
    const Stock *found = NULL;
    for (const Stock *stock = stocks; stock < stocks + count; stock++)
        if (stock->is_due && (!found || (found->exists && !stock->exists)))
            found = stock;
    return found;
}

static Chore pick(Chore chore, const Stock *chosen, const Stock *stocks, size_t *which)
{
    *which = chosen ? (size_t)(chosen - stocks) : 0;
    return chosen ? chore : CHORE_NONE;
}

Chore plan_next(const Stock *stocks, size_t count, Allowance allowance, size_t *which)
{
    Totals totals = add_up(stocks, count);
    int64_t fits_mb = allowance.budget_mb - totals.used_mb;
    if (allowance.room_mb < fits_mb)
        fits_mb = allowance.room_mb;
    if (totals.most_spares && (fits_mb < 0 || totals.most_spares->spares > allowance.spares))
        return pick(CHORE_SHED_SPARE, totals.most_spares, stocks, which);
    if (fits_mb < 0)
        return pick(CHORE_SHED_BASE, totals.largest, stocks, which);
    const Stock *needy = neediest(stocks, count, allowance.spares, fits_mb);
    return needy ? pick(CHORE_COPY, needy, stocks, which) : pick(CHORE_BUILD, first_due(stocks, count), stocks, which);
}
