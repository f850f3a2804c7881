/* The watchdog's limit on processor time: it stops a workspace's commands until they are back within their share. */
#pragma once
#include "workspace/proc/table.h"

typedef struct {
    int64_t checked_us;
    int64_t cpu_ticks;
    double debt_s;
    GArray *stopped; /* of ProcEntry; NULL while the commands run */
} Throttle;

/* A `cpu_percent` of 0 lets everything run. */
void throttle_check(Throttle *throttle, const ProcTable *table, pid_t sandbox, int64_t cpu_percent);
/* Stops every command now, until throttle_release. */
void throttle_stop(Throttle *throttle, const GPtrArray *trees);
void throttle_release(Throttle *throttle);
