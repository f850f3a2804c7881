/* What the files of this folder share. A Slot that is passed is locked. */
#pragma once
#include "base/keyed_lock.h"
#include "base/work_queue.h"
#include "bot/store/disks.h"
#include "bot/workspaces/hosts.h"
#include "bot/workspaces/slots.h"
#include "bot/workspaces/workspaces.h"

#define SCRATCH_SUFFIX "-scratch"

typedef struct Background Background;
typedef struct Visits Visits;

struct Workspaces {
    Store *store;
    Config *config;
    Conversations *conversations;
    char *state_dir;
    WorkspaceHooks hooks;
    Hosts *hosts;
    Slots *slots, *scratch_slots, *stranded_slots;
    Background *background;
    Visits *visits;
    Cancel *closing;
    pthread_mutex_t placing; /* makes one step of finding room on a host and taking it */
    KeyedLock *network_lock; /* by workspace, to send it its hosts; by lane, to learn it */
    pthread_mutex_t own_hosts_lock;
    json_t *own_hosts;        /* by workspace's name, for OWNER_MCP */
    atomic_uint lane_changes; /* counts the changes to what workspaces reach that are not in the rules */
};

/* workspaces.c */

/* A request with no more to it than its success. `args` may be NULL. */
bool workspace_request(Workspaces *workspaces, const WorkspaceRef *workspace, const char *op, json_t *args, Wait wait,
                       GError **error);

/* Gives every awake workspace what it may reach now. */
void workspaces_reconfigure(Workspaces *workspaces);

/* lanes.c */

/* Notes that the rules have had a registry, so that clients are pointed back when it goes. */
void lanes_note_registries(Workspaces *workspaces);

/* expiry_notice.c */

/* How long a disk is unused before its thread is told. */
int64_t disk_notice_age_ms(Workspaces *workspaces);
/* Tells the thread of a sleeping disk, unless it has been told since the disk's last use. */
bool disk_tell(Workspaces *workspaces, Disk *disk, bool is_short_of_room, GError **error);
bool disk_was_told(const Disk *disk);
/* INT64_MAX until its thread has been told. */
int64_t disk_expires_ms(Workspaces *workspaces, const Disk *disk);

/* disks.c */

/* Nowhere if it does not exist. Accepts NULL. */
Location disk_location(Workspaces *workspaces, const Disk *disk);
/* The name for a new disk, with no host yet. */
bool disk_new_location(Workspaces *workspaces, const WorkspaceRef *workspace, Location *location, GError **error);
/* The facts about a locked workspace. `disk` is its row, or NULL. */
Life disk_life(Workspaces *workspaces, Slot *slot, const Disk *disk);
bool disk_destroy(Location location, Wait wait, GError **error);
/* For a disk that holds no work. If its host is away, it is deleted when that returns. */
bool disk_discard(Workspaces *workspaces, int64_t workspace, Location location, Wait wait, GError **error);
/* Discards the workspace's disk and deletes its row, as if it had never had one. */
bool disk_forget(Workspaces *workspaces, int64_t workspace, Wait wait, GError **error);

/* placement.c */

typedef struct {
    const WorkspaceRef *workspace;
    const char *name; /* that it will have at the host */
    WorkspaceSeed seed;
} PlacementRequest;
/* Queues for one of the max_workspaces places, and shows its position if there is a context. */
bool placement_await_place(Workspaces *workspaces, Slot *slot, const Context *context, Wait wait, GError **error);
/* A host for a new disk or scratch sandbox, if one has room now. */
Host *placement_try(Workspaces *workspaces, const PlacementRequest *request, Wait wait, GError **error);
/* The same, but waits for room, and for up to host_grace_s for a host to be there at all. */
Host *placement_await_host(Workspaces *workspaces, Context *context, Slot *slot, const PlacementRequest *request,
                           GError **error);
/* Gives a placed slot its location, if that host has room now; the second waits until it has. */
bool placement_occupy(Workspaces *workspaces, Slot *slot, Location location);
bool placement_await_room(Workspaces *workspaces, Context *context, Slot *slot, Location location, GError **error);
/* Workspaces and scratch sandboxes. */
int64_t placement_count_awake(Workspaces *workspaces, const Host *host);

/* start.c: workspace.start, sent to the slot's location. The StartResult's notices are passed on to the context. */

bool start_sandbox(Workspaces *workspaces, Slot *slot, const StartRequest *request, Context *context,
                   StartResult *result, Wait wait, GError **error);
/* With today's rules, and the installation of the host's last status. */
bool start_for_use(Workspaces *workspaces, Slot *slot, WorkspaceSeed seed, Context *context, StartResult *result,
                   Wait wait, GError **error);
/* Only to save its work. `borrow` may be NULL. Sets `was_missing` if the disk had to be made anew. */
bool start_for_saving(Workspaces *workspaces, Slot *slot, const char *borrow, bool *was_missing, Wait wait,
                      GError **error);
/* Gives a running workspace today's rules. */
bool start_reconfigure(Workspaces *workspaces, const WorkspaceRef *workspace, Host *host, Wait wait, GError **error);

/* sleep.c */

void workspace_end_processes(Workspaces *workspaces, const WorkspaceRef *workspace);
/* Ends its processes and frees its place, leaving the store as it is. */
void workspace_halt(Workspaces *workspaces, Slot *slot);
/* Lets the hooks look for unpushed work, then puts it to sleep. A scratch sandbox just ends. */
void workspace_sleep_idle(Workspaces *workspaces, Slot *slot, Wait wait);
/* The same for the one of `slots` that has been idle for longest, if there is any. `host` may be NULL, for any. */
bool workspace_sleep_idlest(Workspaces *workspaces, Slots *slots, const Host *host, Wait wait);

/* scratch.c */

/* Ends those of a paused agent, and those on a host that is switched off. */
void scratch_end_forbidden(Workspaces *workspaces);

/* removal.c */

/* Takes the steps that life_next_step gives for an event which may save or delete a disk. Sets `*last`, unless it is
 * NULL, to the answer that ended them. */
bool disk_handle(Workspaces *workspaces, Slot *slot, LifeEvent event, LifeStep *last, Wait wait, GError **error);
/* Goes by the host's last status. Deletes its clean, sleeping disks, oldest first, until min_free_disk_mb is free, or
 * else fails with ERROR_DISK_FULL. */
bool disks_make_room(Workspaces *workspaces, Host *host, Wait wait, GError **error);
/* If the host is getting short of room, tells the threads whose disks would go first. */
void disks_warn_of_eviction(Workspaces *workspaces, Host *host);

/* stranded.c */

/* Gives up on a disk whose host is away, keeping track of it. `post` also says so in the thread. */
bool stranded_add(Workspaces *workspaces, Slot *slot, const Disk *disk, bool post, GError **error);
/* For a host that is back: takes the unpushed work from such a disk, offers it, and deletes the disk. */
void stranded_recover(Workspaces *workspaces, const char *name, Wait wait);

/* visits.c */

Visits *visits_new(void);
bool visits_start(Visits *visits, GError **error);
/* Waits for those under way, so close the hosts first. */
void visits_free(Visits *visits);
/* As workspaces_visit_awake, for those that have a place in `slots`. */
void visits_run(Visits *visits, Slots *slots, WorkspaceVisit visit, void *visit_data);

/* background.c */

Background *background_new(Workspaces *workspaces);
bool background_start(Background *background, GError **error);
/* Waits for the work under way, which `closing` ends. Later requests for work are ignored. */
void background_stop(Background *background);
void background_free(Background *background);
/* Starts the timers of the workspace and its scratch sandbox, if they are idle. */
void background_watch_idle(Background *background, int64_t workspace);
/* Looks for due work within so many seconds. */
void background_scan(Background *background, double seconds);
/* When to try again what has failed for a disk. A scan follows then. */
int64_t background_plan_retry(Background *background);
void background_probe_again(Background *background, Host *host);
