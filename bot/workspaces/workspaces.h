/* The service's side of workspaces: their hosts, who is awake, the queue, sleep and expiry. */
#pragma once
#include "base/rpc.h"
#include "bot/config/config.h"
#include "bot/conversation/context.h"
#include "bot/conversation/posts.h"
#include "bot/workspaces/guest_replies.h"

typedef struct Workspaces Workspaces;

typedef struct {
    void *data;
    /* A service.* request from inside the thread's workspace. Untrusted. */
    json_t *(*serve)(void *data, const WorkspaceRef *workspace, RpcRequest *request, GError **error);
    /* Whether the disk may hold work that is not on a remote. Answers from the store. */
    bool (*has_unpushed_work)(void *data, const WorkspaceRef *workspace);
    /* Called with the workspace awake, just before it sleeps, so that the answer above stays true. */
    void (*before_sleep)(void *data, const WorkspaceRef *workspace, Wait wait);
    /* Called with the workspace awake before such a disk is deleted, and before it sleeps on another machine. If it
     * fails, the disk stays. */
    bool (*save_work)(void *data, const WorkspaceRef *workspace, Wait wait, GError **error);
    /* Whether a new disk will be given saved work. */
    bool (*has_saved_work)(void *data, const WorkspaceRef *workspace);
    /* The same as saving, for a disk that the thread left on `host`. The work is to be offered, not restored. */
    bool (*recover_work)(void *data, const WorkspaceRef *workspace, const char *host, bool *found, Wait wait,
                         GError **error);
} WorkspaceHooks;

Workspaces *workspaces_new(const char *state_dir, Store *store, Config *config, Conversations *conversations);
/* Starts the local host, and again if it dies. Succeeds on a machine that cannot isolate, too. */
bool workspaces_open(Workspaces *workspaces, const json_t *environment, const WorkspaceHooks *hooks, GError **error);
/* Lets other machines join, if NATS is configured. Only for the service that stays. */
bool workspaces_start(Workspaces *workspaces, GError **error);
void workspaces_close(Workspaces *workspaces);

/* Whether code can run, and with what. */
typedef struct {
    GError *problem;       /* why no host can isolate; NULL if one can */
    json_t *installation;  /* the record's "lanes", "registries" and "toolchains"; NULL if nothing is installed */
    char *limits;          /* "cgroup v2", "cgroup v1" or "watchdog" */
    char *watchdog_reason; /* why there is no control group, or NULL */
    unsigned awake, queued;
} SandboxProbe;

void sandbox_probe_free(SandboxProbe *probe);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SandboxProbe, sandbox_probe_free)

/* Of several hosts, it describes the one that can do the most. Isolation is probed once, again when `fresh`, and in
 * the background while it fails. The rest is cheap, and current unless it is another machine's. */
SandboxProbe *workspaces_probe(Workspaces *workspaces, bool fresh, Wait wait, GError **error);

/* The same `installation`, of the host on which the thread's workspace is awake. */
json_t *workspace_installation(Workspaces *workspaces, const WorkspaceRef *workspace);

/* Whether it is awake on another machine, which may be lost with its disk. */
bool workspace_is_remote(Workspaces *workspaces, const WorkspaceRef *workspace);

typedef enum { WORKSPACE_WAS_AWAKE, WORKSPACE_WOKEN, WORKSPACE_CREATED } WorkspaceWake;

/* What a new disk is for. Either may be NULL. */
typedef struct {
    const char *mirror; /* which it borrows for its whole life, if it is on this machine */
    const char *repo;   /* whose base it may be copied from */
} WorkspaceSeed;

/* Wakes the thread's workspace, queueing visibly if there is no room, and keeps it awake until the turn ends. Notes
 * which processes sleep ended. */
bool workspace_wake(Workspaces *workspaces, Context *context, WorkspaceSeed seed, WorkspaceWake *how, GError **error);

/* A workspace of OWNER_MCP reaches its agent's lanes and these hosts, rather than the rules' hosts. Set them before it
 * wakes, and NULL after its end. */
void workspace_set_own_hosts(Workspaces *workspaces, const WorkspaceRef *workspace, const json_t *hosts);

/* Starts it ahead of the call that may need it, if a place is free; that call is told what it would have been told
 * otherwise. Makes a disk only if `seed` has a mirror. Undoing it leaves alone a workspace that a call has used. */
void workspace_wake_early(Workspaces *workspaces, const WorkspaceRef *workspace, WorkspaceSeed seed, Wait wait);
void workspace_undo_early(Workspaces *workspaces, const WorkspaceRef *workspace);

/* Sets `*mirror` to the one that its disk borrows, or to NULL. */
G_GNUC_WARN_UNUSED_RESULT
bool workspace_borrowed(Workspaces *workspaces, const WorkspaceRef *workspace, char **mirror, GError **error);

/* Starts the idle clock. The agent calls it at the end of every turn. */
void workspace_release(Workspaces *workspaces, const WorkspaceRef *workspace);

/* A guest.* or browser.* request to an awake workspace. The reply is untrusted. A limit that it ran into is
 * ERROR_LIMIT_REACHED and names the setting: as the reply's "limit" if the guest still answered, else as the error.
 * A sandbox that is gone is ERROR_WORKSPACE_LOST. */
json_t *workspace_call(Workspaces *workspaces, const WorkspaceRef *workspace, const char *op, json_t *args,
                       GBytes *bytes, GBytes **reply_bytes, Wait wait, GError **error);

/* An array of the BlockedHosts since the last call. It is empty if the workspace is not awake, or cannot say. */
GPtrArray *workspace_take_blocked(Workspaces *workspaces, const WorkspaceRef *workspace);

typedef struct {
    const char *state; /* "none", "queued", "awake" or "asleep" */
    unsigned place;    /* in the queue, or 0 */
    char *host;        /* NULL unless there are several */
} WorkspaceStatus;

void workspace_status_free(WorkspaceStatus *status);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(WorkspaceStatus, workspace_status_free)

/* Never blocks on a host. */
WorkspaceStatus *workspace_status(Workspaces *workspaces, const WorkspaceRef *workspace, GError **error);

/* Visits each awake workspace. Every other machine's are visited in the background, and waited for only briefly. */
typedef void (*WorkspaceVisit)(void *data, const WorkspaceRef *workspace);
void workspaces_visit_awake(Workspaces *workspaces, WorkspaceVisit visit, void *visit_data);

/* Whether a turn is about to use it. It is asked while nobody can wake the workspace. */
typedef bool (*WorkspaceIsWanted)(void *data, const WorkspaceRef *workspace);

/* Ends its processes and keeps its disk, unless it is wanted. Returns whether it is asleep. */
bool workspace_sleep_unused(Workspaces *workspaces, const WorkspaceRef *workspace, WorkspaceIsWanted is_wanted,
                            void *data);

/* Ends its processes now, even under a turn, and keeps its disk. Calls in flight fail. */
void workspace_sleep(Workspaces *workspaces, const WorkspaceRef *workspace);
/* The same for every workspace. Those who wait for one fail. */
void workspaces_sleep_all(Workspaces *workspaces);

/* Saves unpushed work and keeps the disk. An awake workspace goes on running. */
bool workspace_save(Workspaces *workspaces, const WorkspaceRef *workspace, Wait wait, GError **error);

/* Saves unpushed work, then deletes the disk. Fails with ERROR_CONFLICT, and changes nothing, if a turn holds the
 * workspace or waits for it, or if `is_wanted` says so. That may be NULL. */
bool workspace_remove_unused(Workspaces *workspaces, const WorkspaceRef *workspace, WorkspaceIsWanted is_wanted,
                             void *data, Wait wait, GError **error);

/* For the thread's own turn: ends its processes, saves its work, deletes its disk, calls `then`, and marks it as having
 * a stranger's code. Nothing can wake it in between. */
bool workspace_renew_for_stranger(Workspaces *workspaces, const WorkspaceRef *workspace,
                                  bool (*then)(void *data, GError **error), void *data, Wait wait, GError **error);

/* Puts every workspace on this machine to sleep, and removes it in the same way. */
bool workspaces_remove_local(Workspaces *workspaces, Wait wait, GError **error);

/* Ends its processes and deletes its disk, saving nothing. Fails with ERROR_CONFLICT if `is_wanted` says so. */
bool workspace_discard_disk(Workspaces *workspaces, const WorkspaceRef *workspace, WorkspaceIsWanted is_wanted,
                            void *data, Wait wait, GError **error);

/* For a workspace that no thread owns: ends its processes, and deletes it with its disk. */
bool workspace_delete(Workspaces *workspaces, const WorkspaceRef *workspace, Wait wait, GError **error);
