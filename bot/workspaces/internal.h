/* What the files of this folder share. Functions that take a Slot need its claim. */
#pragma once
#include "base/task.h"
#include "bot/workspaces/link.h"
#include "bot/workspaces/slots.h"
#include "bot/workspaces/workspaces.h"

/* For a request that the host answers by itself, and for one that may copy or delete a whole disk. */
enum { HOST_QUICK_S = 30, HOST_SLOW_S = 600 };

struct Workspaces {
    WorkspaceHooks hooks;
    Link *link;
    Slots *slots, *scratch_slots;
    Cancel *closing;
    Task *idle_watcher, *disk_watcher;

    pthread_mutex_t lock;
    json_t *status; /* the last answer to host.status */
    json_t *probe;  /* the last answer to host.probe, with the "installation" that it was for */
};

/* workspaces.c */
json_t *workspaces_host_status(Bot *bot, Wait wait, GError **error);
/* A request with no more to it than its success. `args` may be NULL. */
bool workspace_tell(Bot *bot, const Thread *thread, const char *op, json_t *args, Wait wait, GError **error);

/* wake.c */
/* Queues for a place, and shows its position if there is a turn. */
bool workspace_await_place(Bot *bot, Slot *slot, Turn *turn, Wait wait, GError **error);
/* Deletes the disk and its row, saving nothing. */
bool workspace_forget(Bot *bot, const Thread *thread, Wait wait, GError **error);

/* sleep.c */
/* Ends its processes and frees its place, leaving the store as it is. */
void workspace_halt(Bot *bot, const Thread *thread, Slot *slot);
/* These let the hook look for unpushed work first. One sleeps the workspace that has been idle for longest, if any. */
bool workspace_sleep_idlest(Bot *bot, int64_t idle_s, Wait wait);
void workspaces_sleep_idle(Bot *bot, int64_t idle_s, Wait wait);
/* A task, like workspaces_watch_disks; `data` is the Bot. */
void workspaces_watch_idle(void *data);

/* scratch.c */
/* Follows the name of the thread's workspace, at the host. */
#define SCRATCH_SUFFIX "-scratch"
/* Ends the scratch sandbox that has been idle for longest, if that is at least `idle_s`. */
bool scratch_end_idlest(Bot *bot, int64_t idle_s);
void scratch_end_paused(Bot *bot);

/* expiry.c */
/* Deletes clean, sleeping disks, oldest first, until min_free_disk_mb is free. Else fails with ERROR_DISK_FULL. */
bool workspaces_make_room(Bot *bot, const json_t *status, Wait wait, GError **error);
void workspaces_watch_disks(void *data);
