/* What the files of this folder share. */
#pragma once
#include "base/task.h"
#include "bot/repos/source.h"
#include "bot/review/receipts/receipts.h"
#include "bot/review/receipts/wording.h"

/* Written as in the index receipts_open, so that SQLite uses it. */
#define RECEIPT_IS_OPEN "state IN ('pushed', 'due', 'queued')"

/* A receipt that is being made. */
typedef struct {
    Receipts *receipts;
    const json_t *row;
    int64_t id;
    const char *repo, *branch, *commit;
    Thread *thread;
    json_t *record;  /* see wording.h */
    GString *output; /* of what failed */
    int64_t code_ms;
    Wait wait;
} Receipt;

typedef struct {
    void (*prepare)(Receipts *receipts, Wait wait);
    json_t *(*next)(Store *store, GError **error);
    bool (*work)(Receipt *receipt, GError **error);
} Stage;

typedef struct {
    Receipts *receipts;
    const Stage *stage;
    Task *task;
    int64_t current; /* the receipt that `cancel` ends */
    Cancel *cancel;
} Shift;

struct Receipts {
    Store *store;
    Config *config;
    Conversations *conversations;
    Workspaces *workspaces;
    Repos *repos;
    pthread_mutex_t lock; /* nothing else is taken under it */
    pthread_cond_t woken;
    uint64_t wakes;
    Cancel *closing;
    Shift shifts[2];
};

/* receipts.c */
/* Ends the work on a receipt that was dropped. */
void receipts_abandon(Receipts *receipts, int64_t id);

/* ledger.c */
extern const RepoWatcher ledger_watcher;
/* Stores the outcome with its post, its history and its cost, all or nothing. */
bool ledger_finish(Receipt *receipt, Outcome outcome, GError **error);

/* survey.c: adds who asked, the base and the change to the record. Fails, with why, if the check may not run. */
bool survey_receipt(Receipt *receipt, GError **error);
bool survey_admit(const Receipt *receipt, GError **error);

/* checker.c: runs the check. Sets `why` if it could not run. */
Outcome checker_run(Receipt *receipt, GError **why);
/* Deletes the disks that a crash left. */
void checker_clear_leftovers(Receipts *receipts, Wait wait);
