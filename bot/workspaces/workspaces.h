/* The service's side of workspaces: their hosts, who is awake, the queue, sleep and expiry. */
#pragma once
#include "base/rpc.h"
#include "bot/conversation/turn.h"

typedef struct Workspaces Workspaces;

typedef struct {
    /* A service.* request from inside the thread's workspace. Untrusted. */
    json_t *(*serve)(Bot *bot, const Thread *thread, RpcRequest *request, GError **error);
    /* Whether the disk may hold work that is not on a remote. Answers from the store. */
    bool (*has_unpushed_work)(Bot *bot, const Thread *thread);
    /* Called with the workspace awake, just before it sleeps, so that the answer above stays true. */
    void (*before_sleep)(Bot *bot, const Thread *thread, Wait wait);
    /* Called with the workspace awake before such a disk is deleted, and before it sleeps on another machine. If it
     * fails, the disk stays. */
    bool (*save_work)(Bot *bot, const Thread *thread, Wait wait, GError **error);
    /* Whether a new disk will be given saved work. */
    bool (*has_saved_work)(Bot *bot, const Thread *thread);
    /* The same as saving, for a disk that the thread left on `host`. The work is to be offered, not restored. */
    bool (*recover_work)(Bot *bot, const Thread *thread, const char *host, bool *found, Wait wait, GError **error);
} WorkspaceHooks;

/* Sets bot->workspaces. Succeeds on a machine that cannot isolate, too. A host that dies is started again. */
bool workspaces_open(Bot *bot, const json_t *environment, const WorkspaceHooks *hooks, GError **error);
/* Lets other machines join, if NATS is configured. Only for the service that stays. */
bool workspaces_start(Bot *bot, GError **error);
void workspaces_close(Bot *bot);

/* {"supported", "problem": as error_to_json, "installation": the record's "lanes" and "toolchains", or null,
 *  "limits": "cgroup v2", "cgroup v1" or "watchdog", "watchdog_reason": why there is no cgroup, or null,
 *  "awake", "queued"}
 * Of several hosts, it describes the one that can do the most. Isolation is probed once, and again when `fresh`; the
 * rest is cheap, and current unless it is another machine's. */
json_t *workspaces_probe(Bot *bot, bool fresh, Wait wait, GError **error);

/* The same "installation", of the host on which the thread's workspace is awake. */
json_t *workspace_installation(Bot *bot, const Thread *thread);

/* Whether it is awake on another machine, which may be lost with its disk. */
bool workspace_is_remote(Bot *bot, const Thread *thread);

typedef enum { WORKSPACE_WAS_AWAKE, WORKSPACE_WOKEN, WORKSPACE_CREATED } WorkspaceWake;

/* What a new disk is for. Either may be NULL. */
typedef struct {
    const char *mirror; /* which it borrows for its whole life, if it is on this machine */
    const char *repo;   /* whose base it may be copied from */
} WorkspaceSeed;

/* Wakes the thread's workspace, queueing visibly if there is no room, and keeps it awake until the turn ends. Notes
 * which processes sleep ended. */
bool workspace_wake(ToolCall *call, WorkspaceSeed seed, WorkspaceWake *how, GError **error);

/* Starts it ahead of the call that may need it, if a place is free; that call is told what it would have been told
 * otherwise. Makes a disk only if `seed` has a mirror. Undoing it leaves alone a workspace that a call has used. */
void workspace_wake_early(Bot *bot, const Thread *thread, WorkspaceSeed seed, Wait wait);
void workspace_undo_early(Bot *bot, const Thread *thread);

/* The mirror that the thread's disk borrows, or NULL. */
char *workspace_borrowed(Bot *bot, const Thread *thread);

/* Starts the idle clock. The agent calls it at the end of every turn. */
void workspace_release(Bot *bot, const Thread *thread);

/* A guest.* or browser.* request to an awake workspace. The reply is untrusted. A limit that it ran into is
 * ERROR_LIMIT_REACHED and names the setting: as the reply's "limit" if the guest still answered, else as the error.
 * A sandbox that is gone is ERROR_WORKSPACE_LOST. */
json_t *workspace_call(Bot *bot, const Thread *thread, const char *op, json_t *args, GBytes *bytes,
                       GBytes **reply_bytes, Wait wait, GError **error);

/* [{"host", "port", "code", "reason", "next"}] that the gateway refused since the last call; empty if it is not awake.
 */
json_t *workspace_take_blocked(Bot *bot, const Thread *thread);

/* {"state": "none", "queued", "awake" or "asleep", "place", "host": if there are several}. Never blocks on a host. */
json_t *workspace_describe(Bot *bot, const Thread *thread);

/* An array of the ids of the threads whose workspaces are awake. */
json_t *workspaces_awake(Bot *bot);

/* Visits each of those threads. Every other machine's are visited on a thread of its own, and waited for only briefly.
 */
typedef void (*WorkspaceVisit)(Bot *bot, const Thread *thread);
void workspaces_visit_awake(Bot *bot, WorkspaceVisit visit);

/* Ends its processes now and keeps its disk; NULL means every workspace. Calls in flight fail. */
void workspace_sleep(Bot *bot, const Thread *thread);

/* Saves unpushed work and keeps the disk. An awake workspace goes on running. */
bool workspace_save(Bot *bot, const Thread *thread, Wait wait, GError **error);

/* Saves unpushed work, then deletes the disk; NULL means every disk on this machine. */
bool workspace_remove(Bot *bot, const Thread *thread, Wait wait, GError **error);
