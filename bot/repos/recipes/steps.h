/* What a step of the recipe comes to for one checkout. */
#pragma once
#include "bot/repos/recipes/recipes.h"

typedef enum { STEP_SETUP, STEP_START, STEP_CHECK, STEP_DEV } Step;

/* One command of a step. A monorepo's step has one for each project. */
typedef struct {
    char *directory;
    char *script;
    GStrv args;          /* the script's; may be NULL */
    char *title;         /* as people would type it at the root: "cd web && npm ci" */
    const char *missing; /* a program that it needs and that the workspace lacks, or NULL */
} StepPart;

/* An array of StepPart, empty if the recipe has no such step: an admin's override, else .thimble/STEP on the default
 * branch, else what the files imply. `directory` is the checkout's or a copy's. */
GPtrArray *step_resolve(Repos *repos, Context *context, const Checkout *checkout, const char *directory, Step step,
                        GError **error);

/* Fails with ERROR_NOT_CONFIGURED, saying how to give the repository that step. */
bool step_fail_absent(Repos *repos, Context *context, const Checkout *checkout, Step step, GError **error);

/* Fails with ERROR_TOOL_MISSING unless the part can run. */
bool step_check_tools(const StepPart *part, GError **error);

/* Runs every part, appending its title and output to `log`, and sets `*failed` if one does not succeed. A time-out, a
 * limit or a stop is an error. */
bool step_run(Repos *repos, Context *context, const Checkout *checkout, const GPtrArray *parts, GString *log,
              bool *failed, GError **error);
