/* Where this process's control groups are mounted. */
#pragma once

/* From the texts of /proc/self/cgroup and /proc/self/mountinfo: the folder of a version 1 controller, or of version 2
 * if `controller` is NULL. NULL if it is not mounted here. g_free it. */
char *cgroup_place(const char *memberships, const char *mounts, const char *controller);
