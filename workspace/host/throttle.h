/* The watchdog's limit on processor time: it stops a workspace's commands until they are back within their share. */
#pragma once
#include "workspace/host/census.h"

typedef struct {
    int64_t checked_us;
    int64_t cpu_ticks;
    double debt_s;
    GArray *stopped; /* of CensusEntry; NULL while the commands run */
} Throttle;

/* A `cpu_percent` of 0 lets everything run. */
void throttle_check(Throttle *throttle, const Census *census, pid_t sandbox, int64_t cpu_percent);
void throttle_release(Throttle *throttle);
