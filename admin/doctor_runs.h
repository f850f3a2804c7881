/* Runs the doctor's checks in the background, one of each name at a time. Asking for a check ends the run that is under
 * way, and all who waited for that get the new one's result. So no result is older than the request for it. */
#pragma once
#include <jansson.h>

#include "base/wait.h"

typedef struct DoctorRuns DoctorRuns;

/* `silent` if nobody who waits for it has asked for it in so many words. */
typedef json_t *(*DoctorCheck)(void *data, const char *name, bool silent, Cancel *cancel);

DoctorRuns *doctor_runs_new(DoctorCheck check, void *data);
/* Ends what is running. Accepts NULL. */
void doctor_runs_free(DoctorRuns *runs);

/* Returns a ticket for the two functions below, or 0. */
int64_t doctor_runs_begin(DoctorRuns *runs, const char *name, bool silent, GError **error);

/* JSON null if there is no result by the end of the wait. */
json_t *doctor_runs_await(DoctorRuns *runs, const char *name, int64_t ticket, Wait wait, GError **error);

/* A run ends when the last who waited for it has left. */
void doctor_runs_leave(DoctorRuns *runs, const char *name, int64_t ticket);
