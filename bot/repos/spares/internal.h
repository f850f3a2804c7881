/* What the files of this folder share.
 *
 * Each host has a scheduler: one key of a work queue, which alone uses that host's inventory and starts its jobs. A
 * job is a fetch, a build or a copy. It runs on a thread of its own and hands its result back to the scheduler. */
#pragma once
#include "base/error.h"
#include "base/json.h"
#include "base/lock.h"
#include "base/work_queue.h"
#include "bot/config/settings.h"
#include "bot/repos/spares/plan.h"
#include "bot/repos/spares/spares.h"
#include "bot/workspaces/bases.h"

/* A repository that an agent should find ready on one host. */
typedef struct {
    BaseRow *row;
    char *key; /* that the rules ask for */
    int64_t spares;
    bool may_work; /* its agent is not paused */
    bool copy_failed;
    bool is_due;      /* its conditions have changed since it was last tried */
    bool is_behind;   /* a thread has had to set up by itself since it was last fetched */
    bool is_updating; /* it is being fetched or built */
    bool is_copying;
    bool is_announced;  /* to the watcher, since its last job or survey */
    char *wanted_tip;   /* set from when a fetch finds it behind until its build starts */
    int64_t fetched_ms; /* when that fetch began */
    bool continues;     /* that build will start from the present base */
} KeptBase;

/* One host's bases, as last surveyed and as changed by its jobs since. */
typedef struct {
    char *host;
    GPtrArray *bases;    /* of KeptBase */
    GHashTable *by_name; /* the same, by agent and repository */
    json_t *installation;
    char *access_digest; /* changes with any grant or allowed host */
    int64_t free_disk_mb;
    unsigned surveys;

    /* Under the lock of Spares. */
    bool is_open, is_stale;
    unsigned seen_changes;
    GHashTable *behind; /* the names, as in `by_name`, that the scheduler has yet to mark so */
} Inventory;

typedef struct {
    SpareAction action;
    char *id; /* its key in the queue */
    char *host, *agent, *repo;
    char *key, *conditions; /* as they were at its start */
    json_t *installation;
    unsigned surveys; /* the inventory's count at its start */
    Cancel *cancel;
    char *name;         /* of the base that it builds or copies */
    int64_t spares;     /* that a copy leaves it with */
    int64_t fetched_ms; /* as in KeptBase */
    int64_t founded_ms; /* for a build's row */

    /* Under the lock of Spares. */
    json_t *access;    /* all that it could reach so far */
    int64_t workspace; /* a build's */
    char step[128];
    int64_t step_began_us;
    bool has_ended;

    /* Its result, for the scheduler to read once it has ended. */
    GError *problem;
    char *mirror, *tip;
    int64_t size_mb;
} SpareJob;

struct Spares {
    Store *store;
    Config *config;
    Workspaces *workspaces;
    Repos *repos;
    BaseWatcher watcher;
    WorkQueue *rounds;     /* one key, which has every host surveyed */
    WorkQueue *schedulers; /* by host */
    WorkQueue *workers;    /* by job */

    pthread_mutex_t lock;
    GHashTable *inventories; /* by host; one is never removed */
    GPtrArray *jobs;         /* of SpareJob, until their results are taken */
    unsigned jobs_started;
    bool is_closing;
};

/* inventory.c */
Inventory *inventory_new(const char *host);
void inventory_free(Inventory *inventory);
KeptBase *inventory_find(const Inventory *inventory, const char *agent, const char *repo);
/* Both need the lock. The first may be called by anyone; the scheduler passes it on to the bases with the second. */
void inventory_note_behind(Inventory *inventory, const char *agent, const char *repo);
void inventory_mark_behind(Inventory *inventory);
/* Brings the host's rows and bases into line with the rules, and the inventory into line with both. */
bool inventory_survey(Spares *spares, Inventory *inventory, Wait wait, GError **error);
/* Deletes all the bases of a host, and their rows. */
bool bases_delete_all(Spares *spares, const char *host, Wait wait, GError **error);
/* What a base was last tried under; g_free it. A change in that is reason to try again at once. */
char *base_conditions(Spares *spares, const Inventory *inventory, const KeptBase *base);
bool base_conditions_changed(Spares *spares, const Inventory *inventory, const KeptBase *base);

/* scheduler.c: the Work of `schedulers`, whose data is the Spares. */
double scheduler_run(void *data, const WorkItem *item);

/* jobs.c */
void job_start(Spares *spares, const Inventory *inventory, KeptBase *base, SpareAction action);
/* The Work of `workers`. */
double job_run(void *data, const WorkItem *item);
void job_free(SpareJob *job);
/* These three need the lock. The second gives up a job that the rules no longer allow. */
void job_give_up(const SpareJob *job, const char *why);
void job_check(Spares *spares, SpareJob *job);
bool job_is_stalled(const SpareJob *job);
