/* One awake workspace: its sandbox, its control group, its limiter and the connection to its guest. */
#pragma once
#include "workspace/host/limiter.h"
#include "workspace/sandbox/sandbox.h"

typedef struct Instance Instance;

typedef struct {
    const char *name;
    SandboxSpec sandbox;  /* without its control groups, which are added to its mounts */
    const json_t *record; /* what the sandbox's installation was parsed from, or NULL */
    bool background;      /* gets what the other workspaces leave of the processor and the disk */
    Limits limits;
    int64_t version;   /* of the hosts and the limits */
    const Cgroup *top; /* NULL leaves the limits to the watchdog */
    Rpc *service;      /* where the guest's service.* requests go */
} InstanceSpec;

/* Returns once the guest has answered. */
Instance *instance_start(const InstanceSpec *spec, Wait wait, GError **error);
Instance *instance_ref(Instance *instance);
void instance_unref(Instance *instance);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Instance, instance_unref)

/* Ends its processes and removes its control group. Requests in flight fail. Every instance needs it, once. */
void instance_stop(Instance *instance);

const char *instance_name(const Instance *instance);
Limiter *instance_limiter(const Instance *instance);
bool instance_is_alive(Instance *instance);

/* Whether the operator has installed other tools since it started. Only a restart can mount them. */
bool instance_is_outdated(const Instance *instance, const json_t *record);

/* Does nothing if a later version has been applied, since requests can overtake each other. */
bool instance_configure(Instance *instance, const WorkspaceConfig *config, Wait wait, GError **error);

json_t *instance_call_guest(Instance *instance, RpcRequest *request, GError **error);
json_t *instance_call_gateway(Instance *instance, RpcRequest *request, GError **error);
