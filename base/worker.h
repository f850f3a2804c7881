/* The user that the host and the git jobs run as: ourselves, or an unprivileged one when Thimble is started as root. */
#pragma once
#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

typedef struct {
    uid_t uid;
    gid_t gid;
} Worker;

/* As root: the user "thimble" if the machine has one, else "nobody". */
Worker worker_get(void);

/* Makes the folder, private to the worker, if it is missing; fails naming any parent that the worker cannot enter. */
bool worker_make_folder(const char *path, GError **error);

/* Fails naming the first folder on the way to `path`, itself included, that the worker cannot enter. */
bool worker_can_reach(const char *path, GError **error);

/* For a child's main, before any thread: gives up root for good, if it has it. This makes the process non-dumpable
 * and clears its parent-death signal. */
bool worker_become(GError **error);
