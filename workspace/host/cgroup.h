/* Control groups, of version 2 or else 1, beneath the one that Thimble was started in. */
#pragma once
#include <glib.h>
#include <stdbool.h>

#include "workspace/protocol/host_messages.h"

typedef struct Cgroup Cgroup;

enum { CGROUP_MAX_JOIN_FILES = 3 };

/* Makes the host's group, in place of any that an earlier host left under that name, and hands it to the worker.
 * The error says why this machine offers none. `service` is the process that started the host. */
Cgroup *cgroup_make_top(const char *name, pid_t service, GError **error);

/* For the host, before it gives up root: version 2 lets it move processes only within a tree that it is in. */
bool cgroup_enter_top(const Cgroup *top, GError **error);

Cgroup *cgroup_make(const Cgroup *top, const char *name, GError **error);

/* Kills what is left in the group and those below it, and removes them. It can still be read, as empty. */
void cgroup_remove(const Cgroup *group);
void cgroup_free(Cgroup *group);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Cgroup, cgroup_free)

/* "cgroup v2", "cgroup v1", or "watchdog" for NULL. */
const char *cgroup_kind(const Cgroup *group);

/* The processor's controller is optional: systemd does not always delegate it. Accepts NULL. */
bool cgroup_limits_cpu(const Cgroup *group);

bool cgroup_set_limits(const Cgroup *group, const Limits *limits, GError **error);

/* Gives it the smallest share of the processor. Accepts NULL. */
void cgroup_lower_priority(const Cgroup *group);

/* Opens the files to which a process writes "0" to join. Returns how many, or 0 on failure. */
size_t cgroup_open_join_files(const Cgroup *group, int fds[CGROUP_MAX_JOIN_FILES], GError **error);

/* Adds the SandboxMounts that show the group read-only where programs look for their limits. */
void cgroup_show(const Cgroup *group, GArray *mounts);

int64_t cgroup_count_oom_kills(const Cgroup *group);
int64_t cgroup_count_refused_forks(const Cgroup *group);
int64_t cgroup_count_processes(const Cgroup *group);
int64_t cgroup_count_shared_bytes(const Cgroup *group);
