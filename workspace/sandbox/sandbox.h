/* One running sandbox: launcher, bubblewrap, seccomp filter and gateway. For the host. */
#pragma once
#include <sys/types.h>

#include "base/rpc.h"
#include "workspace/protocol/installation.h"

typedef struct Sandbox Sandbox;

/* What all sandboxes of a host share: the helper programs and the curated /etc. */
typedef struct SandboxKit SandboxKit;

/* Opens the helper programs. Call it before worker_become: the worker may be unable to reach them by path. */
SandboxKit *sandbox_kit_open(GError **error);

/* Call it as the worker, before any sandbox starts. `folder` is the kit's own, inside the host's. */
bool sandbox_kit_prepare(SandboxKit *kit, const char *folder, GError **error);
void sandbox_kit_free(SandboxKit *kit);

/* A file or folder that the host shows at a place of its own choosing, outside the workspace's three folders. */
typedef struct {
    char *source; /* left out if it does not exist */
    const char *inside;
    bool writable;
} SandboxMount;

GArray *sandbox_mounts_new(void);
void sandbox_mounts_add(GArray *mounts, const char *source, const char *inside, bool writable);

typedef struct {
    Installation installation; /* its browser is in the environment as THIMBLE_BROWSER */
    /* Holds workspace/, home/ and tmp/. NULL keeps all three in memory, each within `memory_disk_bytes`. */
    const char *disk;
    size_t memory_disk_bytes;
    const char *borrowed_objects; /* optional */
    GArray *mounts;               /* of SandboxMount; optional */
    /* Entries for allowed_host_parse. NULL starts no gateway: bare loopback. */
    const json_t *hosts;
    const char *cache;      /* the folder of its download cache, or NULL */
    int64_t min_free_bytes; /* what that must leave of the disk */
    /* Open cgroup.procs (or tasks) files. The launcher writes "0" to each before it starts anything. */
    const int *cgroup_fds;
    size_t cgroup_fd_count;
} SandboxSpec;

/* Call it from the host's main thread: --die-with-parent follows the spawning thread. It only spawns; the guest is
 * WORKSPACE_PROGRAMS/thimble-guest, as PID 1, with its socket as descriptor 3, and exits when that closes. */
Sandbox *sandbox_start(SandboxKit *kit, const SandboxSpec *spec, GError **error);

/* The rest is for any thread. The host's end of the guest's socket, once. */
int sandbox_take_guest_socket(Sandbox *sandbox);

/* The outermost process; every process of the workspace descends from it. */
pid_t sandbox_pid(const Sandbox *sandbox);

/* When the guest does not answer: sets the error from what the launcher and bubblewrap said. If this machine
 * cannot isolate it is ERROR_SANDBOX_UNSUPPORTED, with the cause as its reason and the fix as its next step. */
bool sandbox_explain_failure(Sandbox *sandbox, GError **error);

/* network.allow {hosts} replaces the list at once. network.blocked {} gives {"blocked": [{"host", "port", "reason"}]},
 * the refusals since the last call. */
json_t *sandbox_network_call(Sandbox *sandbox, const char *op, json_t *args, Wait wait, GError **error);

/* Kills and reaps everything, the gateway too. On return no process of the workspace is left. */
void sandbox_free(Sandbox *sandbox);
