/* A workspace's processes as the host sees them from outside, grouped by the command that they came from. The guest
 * gives each command a supervisor that adopts its orphans, so its processes are the tree under one child of the guest.
 */
#pragma once
#include "workspace/proc/table.h"

typedef struct {
    pid_t id;
    int64_t started;    /* on proc_now's clock */
    GPtrArray *members; /* entries of the table */
} CommandTree;

typedef struct {
    pid_t id;      /* 0 for any */
    int64_t since; /* only trees that started then or later */
} CommandFilter;

/* An array of CommandTree, valid as long as the table. */
GPtrArray *command_trees_list(const ProcTable *table, pid_t sandbox);

typedef int64_t (*ProcMetric)(const ProcEntry *entry);
int64_t command_tree_sum(const CommandTree *tree, ProcMetric metric);

bool command_tree_is_supervisor(const CommandTree *tree, const ProcEntry *member);

/* Kills the chosen trees, except their supervisors, which report the end as usual. */
void commands_end(pid_t sandbox, CommandFilter filter);

/* Kills the guest, and with it the whole workspace. */
void commands_end_guest(pid_t sandbox);
