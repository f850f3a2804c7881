/* What the files of this folder share. Functions that take a Slot need its claim. */
#pragma once
#include "base/task.h"
#include "bot/workspaces/slots.h"
#include "bot/workspaces/workspaces.h"

#define SCRATCH_SUFFIX "-scratch"

#define MISSING_NEWS "The workspace's disk was missing, so it starts afresh."

struct Workspaces {
    const char *state_dir;
    Store *store;
    Config *config;
    Conversations *conversations;
    WorkspaceHooks hooks;
    Hosts *hosts;
    Slots *slots, *scratch_slots, *stranded_slots;
    Cancel *closing;
    Task *idle_watcher, *disk_watcher, *host_watcher;

    pthread_mutex_t lock; /* also makes one step of finding room on a host and taking it */
    pthread_cond_t errand_ended;
    int errands; /* visits to other machines that are under way */
};

/* workspaces.c */

WorkspaceRef *workspace_sandbox(Workspaces *workspaces, int64_t id, WorkspaceSandbox sandbox, GError **error);
/* A request with no more to it than its success. `args` may be NULL. */
bool workspace_tell(Workspaces *workspaces, const WorkspaceRef *workspace, const char *op, json_t *args, Wait wait,
                    GError **error);

/* disks.c: the table `workspaces`. */
/* The thread's row, or JSON null. */
json_t *disk_read(Workspaces *workspaces, int64_t workspace, GError **error);
bool disk_exists(const json_t *row);
Site disk_site(Workspaces *workspaces, const json_t *row);
/* The name for a new disk, with no host yet. */
Site disk_new_site(Workspaces *workspaces, const WorkspaceRef *workspace);
bool disk_destroy(Site site, Wait wait, GError **error);
/* For a disk that holds no work. If its host is away, it is deleted when that returns. */
bool disk_throw_away(Workspaces *workspaces, int64_t workspace, Site site, Wait wait, GError **error);
/* `news` is what the thread's next wake says. */
bool disk_record_gone(Workspaces *workspaces, int64_t workspace, const char *news, GError **error);
/* Throws away the thread's disk, and deletes its row. */
bool workspace_forget(Workspaces *workspaces, const WorkspaceRef *workspace, Wait wait, GError **error);

/* placement.c */
typedef struct {
    const WorkspaceRef *workspace;
    const char *name; /* that it will have at the host */
    WorkspaceSeed seed;
    bool is_scratch;
} Need;
/* A host for a new disk or scratch sandbox, if one has room now. */
Host *placement_try(Workspaces *workspaces, const Need *need, Wait wait, GError **error);
/* The same, but waits for room, and for up to host_grace_s for a host to be there at all. */
Host *placement_await(Workspaces *workspaces, Context *context, Slot *slot, const Need *need, GError **error);
/* Workspaces and scratch sandboxes. */
int64_t placement_count_awake(Workspaces *workspaces, const Host *host);
/* Gives a placed slot its site, if that host has room now; the second waits until it has. */
bool placement_occupy(Workspaces *workspaces, Slot *slot, Site site);
bool placement_await_room(Workspaces *workspaces, Context *context, Slot *slot, Site site, GError **error);

/* wake.c */
/* Queues for a place, and shows its position if there is a context. */
bool workspace_await_place(Workspaces *workspaces, Slot *slot, const Context *context, Wait wait, GError **error);
/* The seed without its base, if the new disk must not be copied from one. */
WorkspaceSeed workspace_usable_seed(Workspaces *workspaces, const WorkspaceRef *workspace, WorkspaceSeed seed);
/* Sends workspace.start to the slot's site, with today's rules. `status` is the host's. */
json_t *workspace_start(Workspaces *workspaces, const WorkspaceRef *workspace, const Host *host, WorkspaceSeed seed,
                        const json_t *status, Wait wait, GError **error);
/* Passes on what the host said in answer to a start. */
void workspace_repeat_notices(Context *context, const json_t *started);

/* sleep.c */
void workspace_end_processes(Workspaces *workspaces, const WorkspaceRef *workspace);
/* Ends its processes and frees its place, leaving the store as it is. */
void workspace_halt(Workspaces *workspaces, const WorkspaceRef *workspace, Slot *slot);
/* These let the hooks look for unpushed work first. One sleeps the workspace that has been idle for longest, if there
 * is any; on that host, unless it is NULL. */
bool workspace_sleep_idlest(Workspaces *workspaces, const Host *host, int64_t idle_s, Wait wait);
void workspaces_sleep_idle(Workspaces *workspaces, int64_t idle_s, Wait wait);
/* A task, like the other watchers; `data` is the Workspaces. */
void workspaces_watch_idle(void *data);

/* scratch.c */
/* Ends the scratch sandbox that has been idle for longest, if that is at least `idle_s`. `host` may be NULL. */
bool scratch_end_idlest(Workspaces *workspaces, const Host *host, int64_t idle_s);
/* Ends those of a paused agent, and those on a host that is switched off. */
void scratch_end_forbidden(Workspaces *workspaces);

/* expiry.c */
/* Deletes the host's clean, sleeping disks, oldest first, until min_free_disk_mb is free. Else fails with
 * ERROR_DISK_FULL. */
bool workspaces_make_room(Workspaces *workspaces, Host *host, const json_t *status, Wait wait, GError **error);
/* Starts the slot's sandbox only to save its work. The result is workspace.start's. `borrow` may be NULL. */
json_t *workspace_start_for_saving(Workspaces *workspaces, const WorkspaceRef *workspace, const char *borrow, Wait wait,
                                   GError **error);
/* Saves its work and deletes its disk, so that the thread's next wake finds another host. */
bool workspace_move_off(Workspaces *workspaces, const WorkspaceRef *workspace, Slot *slot, Wait wait, GError **error);
/* When to try again what has failed for a disk. */
int64_t disk_retry_ms(Workspaces *workspaces);
void workspaces_watch_disks(void *data);

/* stranded.c */
/* Gives up on a disk whose host is away, keeping track of it. `post` also says so in the thread. */
bool workspace_strand(Workspaces *workspaces, const WorkspaceRef *workspace, const json_t *row, bool post,
                      GError **error);
/* For the hosts that are back: takes the unpushed work from such disks, offers it, and deletes them. */
void stranded_recover(Workspaces *workspaces, Wait wait);

/* visits.c */
/* As workspaces_visit_awake, for those that have a place in `slots`. */
void visit_placed(Workspaces *workspaces, Slots *slots, WorkspaceVisit visit, void *visit_data);
/* For when the hosts are closed, so that none can last. */
void visits_await_end(Workspaces *workspaces);

/* fleet.c */
void workspaces_watch_hosts(void *data);
