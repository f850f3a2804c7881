/* Child processes: an explicit environment, explicit descriptors, and none of our code between fork and exec. */
#pragma once
#include <sys/types.h>

#include "base/wait.h"

typedef struct {
    const char *const *argv; /* argv[0] is the program's path */
    const char *const *envp; /* NULL is the empty environment */
    const int *fds;          /* fds[i] becomes descriptor i; -1 is /dev/null. All others are closed. */
    size_t fd_count;         /* at least 3 */
    const char *directory;   /* optional */
} ProcessSpec;

/* The child starts in a process group of its own, with default signal handling. Returns -1 on failure. */
pid_t process_spawn(const ProcessSpec *spec, GError **error);

/* Reaps the child and gives its exit status, 128 + N for signal N. If the wait ends first, kills its group, reaps
 * it and fails. */
bool process_wait(pid_t pid, int *status, Wait wait, GError **error);

/* The path of one of Thimble's helper programs, found from this program's own place. */
char *process_helper_path(const char *name);
