/* The runs of the check on base commits, kept in memory for the next receipts. Any thread may call these. */
#pragma once
#include "bot/review/receipts/run.h"

typedef struct BaseRuns BaseRuns;

BaseRuns *base_runs_new(void);
void base_runs_free(BaseRuns *runs);

/* `key` names all that the run depends on. Gives a reference, or NULL. */
CheckRun *base_runs_find(BaseRuns *runs, const char *key, int64_t now_ms);

/* Replaces what the key had. A run that the workspace hindered is not kept, since the next may go better. */
void base_runs_keep(BaseRuns *runs, const char *key, CheckRun *run, int64_t now_ms);
