/* What the files of this folder share. */
#pragma once
#include "base/error.h"
#include "base/json.h"
#include "base/lock.h"
#include "base/task.h"
#include "bot/rules/settings.h"
#include "bot/spares/spares.h"
#include "bot/store/store.h"
#include "bot/workspaces/bases.h"

/* The chore that is being done, for others to show or to give up. */
typedef struct {
    const char *agent, *repo, *key;
    const char *state; /* as spares_describe has it */
    const json_t *installation;
    Cancel *cancel;
} Job;

struct Spares {
    Cancel *closing;
    Task *task;

    pthread_mutex_t lock;
    pthread_cond_t changed;
    bool nudged;
    const Job *job; /* or NULL */
};

/* spares.c */
/* Makes the job the current one, or none if it is NULL. One that is no longer allowed is cancelled at once. */
void spares_set_job(Bot *bot, const Job *job);

/* keeper.c */
/* Does at most one chore, and says whether to look for another at once. */
bool keeper_work(Bot *bot, Wait wait);

/* ledger.c: the table `bases`. Its rows gain "spares" and "wanted_key". */
/* Brings the table and the host's shelf into line with the rules, and returns the rows. */
json_t *ledger_settle(Bot *bot, const json_t *survey, Wait wait, GError **error);
/* Deletes the bases that no row names. */
bool ledger_sweep(Bot *bot, const json_t *survey, const json_t *rows, Wait wait, GError **error);
