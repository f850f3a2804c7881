/* The connection to the host, which is started again whenever it dies. */
#pragma once
#include "base/rpc.h"

typedef struct Link Link;

typedef struct {
    RpcHandler handler;       /* requests from the host */
    void (*lost)(void *data); /* a host has died, with all its sandboxes; the next has not started yet */
    void *data;
} LinkOptions;

Link *link_open(const char *state_dir, const LinkOptions *options, GError **error);

/* Ends the host. Calls fail from then on, and no callback is running. */
void link_close(Link *link);
void link_free(Link *link);

/* As rpc_call, but waits for a host that is starting. A host that dies meanwhile is ERROR_WORKSPACE_LOST. */
json_t *link_call(Link *link, const char *op, json_t *args, GBytes *bytes, GBytes **reply_bytes, Wait wait,
                  GError **error);
