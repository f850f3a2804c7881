/* The host process on this machine, which is started again whenever it dies or hangs. */
#pragma once
#include "base/rpc.h"

typedef struct LocalHost LocalHost;

typedef struct {
    RpcHandler handler;               /* requests from the host */
    void (*lost)(void *data);         /* a host has ended, with all its sandboxes; the next has not started yet */
    int64_t (*timeout_s)(void *data); /* a host that answers no request for so long has hung */
    void *data;
} LocalHostOptions;

LocalHost *local_host_open(const char *state_dir, const LocalHostOptions *options, GError **error);

/* Ends the host. Calls fail from then on, and no callback is running. Both accept NULL. */
void local_host_close(LocalHost *local);
void local_host_free(LocalHost *local);

/* As rpc_call, but waits for a host that is starting. A host that ends meanwhile is ERROR_WORKSPACE_LOST. */
json_t *local_host_call(LocalHost *local, const char *op, json_t *args, GBytes *bytes, GBytes **reply_bytes, Wait wait,
                        GError **error);
