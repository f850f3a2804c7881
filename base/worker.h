/* The user that the host and the git jobs run as: ourselves, or an unprivileged one when Thimble is started as root. */
#pragma once
#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

typedef struct {
    uid_t uid;
    gid_t gid;
    bool is_unnamed; /* an id of our choosing, which no user or group of the machine has */
} Worker;

/* As root: the user "thimble" if the machine has one, else an unnamed one. */
Worker worker_get(void);

/* "user id 998 (thimble)", for people. */
char *worker_describe(void);

/* Who writes to this local repository. An unnamed worker cannot write to one that belongs to "nobody", as version 0.1.0
 * asked, so for that it is "nobody" in the worker's group, which may pass through the worker's folders. */
Worker worker_for_repository(const char *path);

/* If another user owns this file or folder, gives the worker all in it that is that user's. A missing one is no error.
 */
bool worker_take_over(const char *path, GError **error);

/* Makes the folder, private to the worker, or takes it over; fails naming any parent that the worker cannot enter. */
bool worker_make_folder(const char *path, GError **error);

/* Fails naming the first folder on the way to `path`, itself included, that the worker cannot enter. */
bool worker_can_reach(const char *path, GError **error);

/* For a child's main, before any thread: gives up root for good, if it has it. This makes the process non-dumpable
 * and clears its parent-death signal. */
bool worker_become(GError **error);
bool worker_become_as(Worker worker, GError **error);
