/* One run of the check in a clean workspace, as data. */
#pragma once
#include "bot/repos/recipes/results.h"

typedef enum {
    RUN_CHECKED, /* the parts ran, whatever they found */
    RUN_SETUP_FAILED,
    RUN_NO_CHECK,
    RUN_ERROR, /* a failure of Thimble's, a limit or a refusal */
} RunEnd;

/* It is counted, and not changed once it has ended. */
typedef struct {
    RunEnd end;
    GError *problem;    /* with RUN_ERROR; with RUN_SETUP_FAILED, what to say if the base's fails too */
    Steps *steps;       /* NULL if it did not get that far */
    GPtrArray *results; /* of PartResult */
    TestReport *tests;  /* of all parts */
    json_t *unprepared; /* with RUN_CHECKED: the folders whose set-up failed, and whose parts were left out */
    json_t *refused;    /* the hosts and look-ups that the workspace refused, as people read them */
    GError *lack;       /* a lane that set-up lacked, the first of those refusals, or a missing system package */
    GError *unsupplied; /* a toolchain that is missing, whose projects' parts were left out */
    GString *command, *parts, *output; /* for people, masked */
} CheckRun;

CheckRun *check_run_new(void);
CheckRun *check_run_ref(CheckRun *run);
void check_run_unref(CheckRun *run);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CheckRun, check_run_unref)

/* Sets `end`, and gathers `tests` from `results`. */
void check_run_end(CheckRun *run, RunEnd end);

/* These accept NULL. */
bool check_run_is_checked(const CheckRun *run);
const PartResult *check_run_find_part(const CheckRun *run, const char *name);
