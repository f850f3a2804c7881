/* Starts each schedule's runs when they are due. One timer waits for the earliest, and with no schedule there is none.
 */
#pragma once
#include "bot/triggers/triggers.h"

typedef struct Scheduler Scheduler;

/* It follows changes to the rules from now on, so a schedule counts from when it was added even with no service. */
Scheduler *scheduler_new(Triggers *triggers);
G_GNUC_WARN_UNUSED_RESULT bool scheduler_start(Scheduler *scheduler, GError **error);
void scheduler_stop(Scheduler *scheduler);
void scheduler_free(Scheduler *scheduler);

/* Asks for one more run, which starts at once, or with the service. Fails if it may not run, or if one is going. */
G_GNUC_WARN_UNUSED_RESULT bool scheduler_run_now(Scheduler *scheduler, const char *name, GError **error);
