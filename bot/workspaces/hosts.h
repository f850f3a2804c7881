/* The machines that hold workspaces: this one, and those that join over NATS. Who is there, and calls to them. */
#pragma once
#include "base/rpc.h"
#include "bot/store/hosts.h"
#include "bot/workspaces/life.h"
#include "bot/workspaces/workspaces.h"
#include "workspace/cluster/cluster.h"
#include "workspace/cluster/messages.h"
#include "workspace/protocol/host_messages.h"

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
    /* It has joined, or has begun or ceased to drain. */
    void (*changed)(Workspaces *workspaces, Host *host);
    void (*probe_failed)(Workspaces *workspaces, Host *host);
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
/* What the other machines last said of their load, for host_presence. NULL if there is no cluster. */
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

HostState host_state(Host *host);

static inline bool host_is_closed(Host *host)
{
    return host_state_is_closed(host_state(host));
}

/* As rpc_call. A host that is away, or is lost meanwhile, is ERROR_WORKSPACE_LOST. */
json_t *host_call(Host *host, const char *op, json_t *args, GBytes *bytes, GBytes **reply_bytes, Wait wait,
                  GError **error);

/* Returns once it is there, or has been lost for host_grace_s. Fails only if the wait ends. */
bool host_await(Host *host, Wait wait, GError **error);

/* Finds another machine in hosts_presence, which `report` borrows from. False if it is not there. */
bool host_presence(const Host *host, const json_t *presence, HostReport *report, int64_t *seen_ms);

/* A host's last answers, which may be from before a restart. The structs are all zero where their JSON is NULL. */
typedef struct {
    HostStatus status;
    HostProbe probe;
    json_t *status_json, *probe_json; /* what they borrow from */
} HostInfo;

HostInfo host_info(Host *host);
void host_info_clear(HostInfo *info);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(HostInfo, host_info_clear)
int64_t host_free_disk_mb(Host *host);

/* Asks for host.status. An answer that cannot be parsed is an error, and is not kept. */
bool host_refresh_status(Host *host, Wait wait, GError **error);

/* The same, and then asks for host.probe: once for each installation, and again when `fresh`. Fails only if the wait
 * ends or the host is lost. Any other error is kept as the reason why the host cannot isolate. */
bool host_examine(Host *host, bool fresh, Wait wait, GError **error);

/* Counts what may call for work on its bases: a join, a drain, a new disk. */
unsigned host_changes(Host *host);
void host_note_change(Host *host);

bool host_set_draining(Host *host, bool draining, GError **error);

/* Takes a host that is away off the list, until it joins again. */
bool host_unlist(Host *host, GError **error);
