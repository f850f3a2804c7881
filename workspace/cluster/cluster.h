/* The service's side of other machines: hosts that join over NATS, what they say of themselves, and placement.
 *
 * A host's name is its NATS user: 1 to 40 lower-case letters, digits and hyphens, and never "local". It is taken from
 * the subject that a message came on, which only that user can write to. Everything else from a host is untrusted. */
#pragma once
#include "base/rpc.h"

typedef struct Cluster Cluster;

/* The callbacks run on the cluster's threads. For one host, `joined` and `lost` alternate and never overlap; they may
 * block, and may call the host and any function here but cluster_close. */
typedef struct {
    /* A new session: the host has no sandbox running, and has whatever disks and bases it had. `rpc` speaks the host
     * protocol; rpc_ref it to keep it, and leave closing it to the cluster. Placement begins once this returns. */
    void (*joined)(void *data, const char *host, Rpc *rpc);
    /* The session is over, for the reason given. Its Rpc is closed and none of its requests is still running. A host
     * that fell silent has ended its sandboxes by now. Also called, for each host, by cluster_close. */
    void (*lost)(void *data, const char *host, const char *reason);
    /* The service.* requests of the host's guests. As RpcHandler. */
    json_t *(*handler)(void *data, const char *host, RpcRequest *request, GError **error);
    /* After how many seconds of silence a host is lost. Read at each join. */
    int64_t (*timeout_s)(void *data);
    void *data;
} ClusterOptions;

/* Whether THIMBLE_NATS_URL is set. `environment` is an object of Thimble's variables. */
bool cluster_is_configured(const json_t *environment);

/* Fails only for variables that cannot be right. It connects in the background, for as long as it takes. */
Cluster *cluster_open(const json_t *environment, const ClusterOptions *options, GError **error);

/* Ends every session. Calls fail from then on, and no callback is running. Both accept NULL. */
void cluster_close(Cluster *cluster);
void cluster_free(Cluster *cluster);

/* Fails with the cause while NATS cannot be used. */
bool cluster_check(Cluster *cluster, GError **error);

/* Connects anew, and returns a sentence on the state of JetStream; g_free it. It needs no running cluster. */
char *cluster_probe(const json_t *environment, GError **error);

/* The presence records of the hosts that have joined, which are at most a few seconds old:
 * {NAME: {version, awake, capacity, spares: {BASE: count}, load_percent, free_memory_mb, free_disk_mb, seen_at}}.
 * `awake` counts sandboxes and places just taken; `seen_at` is the service's now_ms. */
json_t *cluster_hosts(Cluster *cluster);

typedef struct {
    const char *workspace;
    const json_t *eligible;  /* names of the hosts that may have it; NULL means all */
    const json_t *preferred; /* names of those to ask first, such as the ones with a spare; may be NULL */
} ClusterWish;

/* Offers a workspace to the hosts that have room, the least full first, and returns the name of the one that took
 * it; g_free it. That host keeps the room until `workspace` starts, or for half a minute. Fails at once with
 * ERROR_UNAVAILABLE if no eligible host has joined, or ERROR_LIMIT_REACHED if all are full. */
char *cluster_place(Cluster *cluster, const ClusterWish *wish, Wait wait, GError **error);
