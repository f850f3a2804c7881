/* Holds one workspace to its limits. Where there is a control group the kernel refuses, and the limiter ends the
 * command and names the limit; where there is none, the limiter is the watchdog and measures too. Safe from any thread.
 */
#pragma once
#include <jansson.h>

#include "base/wait.h"
#include "workspace/host/cgroup.h"
#include "workspace/host/disk.h"
#include "workspace/proc/table.h"

typedef struct Limiter Limiter;

/* For a sandbox whose guest has answered. `group` is borrowed; it and `disk` may be NULL. */
Limiter *limiter_new(pid_t sandbox, const Cgroup *group, const char *disk, const Limits *limits);
bool limiter_set_limits(Limiter *limiter, const Limits *limits, GError **error);

/* Call it before the sandbox is reaped: from then on its process id is no longer signalled. */
void limiter_retire(Limiter *limiter);
void limiter_free(Limiter *limiter);

/* A request to the guest. Commands that start while it runs are taken to be its own. */
typedef struct {
    GError *limit; /* after limiter_end: the limit that it ran into, if any, for the caller to free */
    int64_t started;
    bool alone, works_in_job;
} LimitedCall;

/* With `works_in_job`, it also hears of a limit that ends an older command. Waits while the workspace is paused. */
void limiter_begin(Limiter *limiter, LimitedCall *call, bool works_in_job, Wait wait);
void limiter_end(Limiter *limiter, LimitedCall *call);

/* Memory, processes and processor time. `*table` is read if it is needed and NULL, for other limiters to share. */
void limiter_check(Limiter *limiter, ProcTable **table);

/* May take as long as a walk of the disk. */
void limiter_check_disk(Limiter *limiter);

/* Sentences about limits that were passed outside any request, since the last time, and about blocked writes. */
json_t *limiter_take_notices(Limiter *limiter);

/* For one piece of an upload. The guest writes it itself, so there would be no command to end. */
G_GNUC_WARN_UNUSED_RESULT bool limiter_check_upload(Limiter *limiter, int64_t offset, size_t bytes, GError **error);

/* Whether new commands must be kept from writing to files: see overdraft.h. May take as long as a walk of the disk. */
bool limiter_blocks_writes(Limiter *limiter);

/* The rest is for free_space.c, on one thread. */

/* 0 if the workspace has no disk. */
int64_t limiter_min_free_bytes(Limiter *limiter);

/* Stops its commands until limiter_resume, and returns whether one can still run: call it again then. A signal does
 * not stop a process within one long write, so if free space is `shrinking`, a command that goes on is ended. */
bool limiter_pause(Limiter *limiter, const ProcTable *table, bool shrinking);
void limiter_resume(Limiter *limiter);

/* For a paused workspace. If its disk has grown by `too_much` since the baseline, ends the commands that did it. The
 * first call only takes the baseline. */
void limiter_end_writers(Limiter *limiter, const ProcTable *table, DiskSpace space, int64_t too_much);
void limiter_forget_baseline(Limiter *limiter);
