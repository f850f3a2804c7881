/* Learning a lane's hosts: its client downloads in a clean sandbox, and what the gateway had to refuse is allowed. Only
 * the client runs there, so those hosts are the ones that its registry sends it to. */
#pragma once
#include "workspace/lanes/registry.h"

/* A sandbox that is awake, and holds nothing of a repository. */
typedef struct {
    /* A request of the host protocol about it. Takes `args`, which may be NULL. */
    json_t *(*call_take)(void *data, const char *op, json_t *args, GError **error);
    void *data;
    const char *path_first;   /* folders to put before PATH, or NULL */
    const GArray *registries; /* of Registry: those known so far, with their logins */
} LaneSandbox;

/* Returns ["host:port"]. Fails with ERROR_TOOL_MISSING if the sandbox lacks the client. */
json_t *lane_learn_hosts(const Lane *lane, const LaneSandbox *sandbox, GError **error);

/* Asks the sandbox's own client for its default registries. Returns records for registries_add. */
json_t *lane_learn_registries(const Lane *lane, const LaneSandbox *sandbox, GError **error);

/* A script for the machine, which prints the Authorization that .netrc has for the host $1. */
extern const char lane_ask_netrc[];
