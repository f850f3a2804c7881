/* The machines that hold workspaces: this one, and those that join over NATS. Who is there, and calls to them. */
#pragma once
#include "base/rpc.h"
#include "bot/store/hosts.h"
#include "bot/workspaces/workspaces.h"
#include "workspace/cluster/cluster.h"

/* It lasts as long as the service, whether it is there or not. */
typedef struct Host Host;
typedef struct Hosts Hosts;

/* For a request that the host answers by itself, and for one that may copy or delete a whole disk. */
enum { HOST_QUICK_S = 30, HOST_SLOW_S = 600 };

typedef struct {
    /* A service.* request that came through the host. */
    json_t *(*request)(Workspaces *workspaces, Host *host, RpcRequest *request, GError **error);
    /* Its sandboxes have all ended. */
    void (*lost)(Workspaces *workspaces, Host *host);
} HostEvents;

/* Starts the local host. Others can join only after hosts_admit, so that a passing command takes none. */
Hosts *hosts_open(Workspaces *workspaces, const json_t *environment, const HostEvents *events, GError **error);
bool hosts_admit(Hosts *hosts, GError **error);

/* Calls fail from then on, and no event is running. Both accept NULL. */
void hosts_close(Hosts *hosts);
void hosts_free(Hosts *hosts);

/* Whether NATS is configured. If not, only the local host counts. */
bool hosts_are_many(const Hosts *hosts);
/* NULL until hosts_admit, and without NATS. */
Cluster *hosts_cluster(Hosts *hosts);
/* As cluster_hosts, or NULL if there is no cluster. */
json_t *hosts_presence(Hosts *hosts);

Host *hosts_local(const Hosts *hosts);
/* For a name from the store. One that is not known is a host that is away, and is not listed. */
Host *hosts_named(Hosts *hosts, const char *name);
/* A listed host, or ERROR_NOT_FOUND. */
Host *hosts_find(Hosts *hosts, const char *name, GError **error);
/* The local one first. */
GPtrArray *hosts_list(Hosts *hosts);

const char *host_name(const Host *host);
bool host_is_local(const Host *host);

typedef enum {
    HOST_READY,
    HOST_DRAINING,
    HOST_OFF, /* the local one, while local_workspaces is off */
    HOST_AWAY,
} HostState;

HostState host_state(Host *host);

/* Whether its threads should leave it. */
static inline bool host_is_closed(Host *host)
{
    HostState state = host_state(host);
    return state == HOST_DRAINING || state == HOST_OFF;
}

/* As rpc_call. A host that is away, or is lost meanwhile, is ERROR_WORKSPACE_LOST. */
json_t *host_call(Host *host, const char *op, json_t *args, GBytes *bytes, GBytes **reply_bytes, Wait wait,
                  GError **error);

/* Returns once it is there, or has been lost for host_grace_s. Fails only if the wait ends. */
bool host_await(Host *host, Wait wait, GError **error);

/* Asks for host.status. Another machine's answer is untrusted. */
json_t *host_ask_status(Host *host, Wait wait, GError **error);
/* The last answer, which may be from before a restart, or NULL. */
json_t *host_last_status(Host *host);

/* The answer to host.probe for that installation. It is asked for once, and again when `fresh`. */
json_t *host_ask_probe(Host *host, json_t *installation, bool fresh, Wait wait, GError **error);
json_t *host_last_probe(Host *host);

/* Asks for both. A host that answers with an error is taken to be unable to isolate, for that reason. */
void host_examine(Host *host, bool fresh, Wait wait);

/* Counts what may give the keeper of spares something to do there: a join, a drain, a new disk. */
unsigned host_changes(Host *host);
void host_note_change(Host *host);

bool host_set_draining(Host *host, bool draining, GError **error);

/* Takes a host that is away off the list, until it joins again. */
bool host_unlist(Host *host, GError **error);
