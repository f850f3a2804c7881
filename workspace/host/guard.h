/* Holds one workspace to its quota. Where there is a control group the kernel refuses, and the guard ends the command
 * and names the limit; where there is none, the guard is the watchdog and measures too. Safe from any thread. */
#pragma once
#include <jansson.h>

#include "workspace/host/census.h"
#include "workspace/host/cgroup.h"

typedef struct Guard Guard;

/* For a sandbox whose guest has answered. `group` is borrowed; it and `disk` may be NULL. */
Guard *guard_new(pid_t sandbox, const Cgroup *group, const char *disk, const Quota *quota);
bool guard_set_quota(Guard *guard, const Quota *quota, GError **error);

/* Call it before the sandbox is reaped: from then on its process id is no longer signalled. */
void guard_retire(Guard *guard);
void guard_free(Guard *guard);

/* A request to the guest. Commands that start while it runs are taken to be its own. */
typedef struct {
    GError *limit; /* after guard_end: the limit that it ran into, if any, for the caller to free */
    int64_t started;
    bool alone, works_in_job;
} GuardedCall;

/* With `works_in_job`, it also hears of a limit that ends an older command. */
void guard_begin(Guard *guard, GuardedCall *call, bool works_in_job);
void guard_end(Guard *guard, GuardedCall *call);

/* Memory, processes and processor time. `*census` is taken if it is needed and NULL, for other guards to share. */
void guard_check(Guard *guard, Census **census);

/* May take as long as a walk of the disk. */
void guard_check_disk(Guard *guard);

/* Sentences about limits that were passed outside any request, since the last time. */
json_t *guard_take_notices(Guard *guard);
