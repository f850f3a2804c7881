/* Finds the commands that have made a workspace's disk grow. */
#pragma once
#include "workspace/host/command_tree.h"

typedef struct {
    pid_t id;
    int64_t started, written_bytes, cpu_ticks;
} CommandActivity;

/* An array of CommandActivity: what each of the sandbox's commands has done since it started. */
GArray *activity_read(const ProcTable *table, pid_t sandbox);

bool activity_is_equal(const GArray *first, const GArray *second);

/* The commands of `now` that explain a growth of so many bytes since `before`: those that wrote a fair share of it. If
 * none did, as with empty or mapped files, and `may_guess` is set, the one that used the most processor time. */
GArray *activity_find_writers(const GArray *before, const GArray *now, int64_t growth, bool may_guess);
