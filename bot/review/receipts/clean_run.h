/* Running the check in a new workspace, by the same code that checks out and sets up for people. */
#pragma once
#include "bot/review/receipts/change.h"
#include "bot/review/receipts/internal.h"
#include "bot/review/receipts/run.h"

/* Files that replace the commit's own after set-up. */
typedef struct {
    const char *from; /* the commit that has them */
    GString *paths;   /* each ending with a NUL */
    json_t *texts;    /* {PATH: text} of others */
    bool set_up_again;
} Overlay;

void overlay_clear(Overlay *overlay);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Overlay, overlay_clear)

/* `overlay` may be NULL. Adds the time to the job's record. A failure is the run's `problem`. */
CheckRun *clean_run(ReceiptJob *job, const Change *change, const char *commit, const Overlay *overlay);

/* The same result with no workspace, if neither the default branch's files nor the commit's give a check; else NULL. */
CheckRun *clean_run_if_no_check(const Source *source, const char *commit, Wait wait);
