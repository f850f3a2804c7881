/* What the files of this folder share. */
#pragma once
#include "base/error.h"
#include "base/json.h"
#include "base/lock.h"
#include "base/task.h"
#include "bot/config/settings.h"
#include "bot/repos/spares/spares.h"
#include "bot/store/store.h"
#include "bot/workspaces/bases.h"

/* The chore that is being done, for others to show or to give up. */
typedef struct {
    const char *host, *agent, *repo, *key;
    const char *state; /* as spares_describe has it */
    const json_t *installation;
    Cancel *cancel;
} Job;

struct Spares {
    Store *store;
    Config *config;
    Workspaces *workspaces;
    Repos *repos;
    Cancel *closing;
    Task *task;

    pthread_mutex_t lock;
    pthread_cond_t changed;
    bool nudged;
    const Job *job;  /* or NULL */
    char step[128];  /* of the build */
    unsigned upsets; /* counts what may have changed things on every host */

    /* The keeper's own. */
    json_t *settled; /* by host: when and in what state it was last found with nothing to do */
    size_t turn;     /* hosts take turns */
};

enum { LOOK_EVERY_S = 15 };

/* spares.c */
/* Makes the job the current one, or none if it is NULL. One that is no longer allowed is cancelled at once. */
void spares_set_job(Spares *spares, const Job *job);

/* rounds.c */
/* Does at most one chore, and says whether to look for another at once. */
bool rounds_work(Spares *spares, Wait wait);

/* keeper.c */
/* The same for one host. */
bool keeper_tend(Spares *spares, const char *host, Wait wait, GError **error);

/* ledger.c: the table `bases`. Its rows gain "spares" and "wanted_key". */
/* Brings the surveyed host's rows and shelf into line with the rules, and returns the rows. */
json_t *ledger_settle(Spares *spares, const json_t *survey, Wait wait, GError **error);
/* Deletes all the bases of a host. */
bool ledger_clear(Spares *spares, const char *host, Wait wait, GError **error);
