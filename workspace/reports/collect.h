/* Gathers the results of a command that has ended. */
#pragma once
#include <time.h>

#include "workspace/reports/report.h"

typedef struct {
    const char *root;   /* the checkout, which is searched for JUnit XML */
    const char *runs;   /* where hooks have written files named ORDER.RUNNER.FORMAT */
    const char *output; /* the file of what the command printed */
    struct timespec began;
} FinishedCommand;

TestReport *reports_collect(const FinishedCommand *command);
