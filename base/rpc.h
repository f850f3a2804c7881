/* Requests in both directions over one socket, multiplexed, each with a deadline and cancellation.
 *
 *   {"id", "op", "timeout_ms", "args"} + bytes     a request
 *   {"reply", "result"} + bytes                    its success
 *   {"reply", "error"}                             its failure, as error_to_json writes it
 *   {"cancel"}                                     asks the peer to give a request up; it still replies
 *
 * The peer may be hostile: anything else closes the connection. */
#pragma once
#include <jansson.h>

#include "base/wait.h"

typedef struct Rpc Rpc;

typedef struct {
    const char *op;
    json_t *args;        /* always an object */
    GBytes *bytes;       /* never NULL */
    Wait wait;           /* ends at the caller's deadline, on its cancel, or when the connection does */
    GBytes *reply_bytes; /* the handler may set it; it is sent and released */
} RpcRequest;

/* Runs on a thread of its own for each request. Returns a new JSON value, or NULL with the error set. */
typedef json_t *(*RpcHandler)(void *data, RpcRequest *request, GError **error);

typedef struct {
    RpcHandler handler;         /* NULL refuses every request */
    void (*closed)(void *data); /* optional; called once, on the reading thread, when the connection ends */
    void *data;
    size_t max_bytes;      /* raw bytes in one incoming frame; 0 means FRAME_DEFAULT_MAX_BYTES */
    unsigned max_requests; /* incoming requests at once; 0 means 64 */
} RpcOptions;

/* Takes the socket, also on failure. */
Rpc *rpc_start_take(int socket_fd, const RpcOptions *options, GError **error);
Rpc *rpc_ref(Rpc *rpc);
void rpc_unref(Rpc *rpc);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Rpc, rpc_unref)

/* Ends the connection and returns once no callback is running, other than the caller. Every Rpc needs it. */
void rpc_close(Rpc *rpc);

/* Blocks until the peer hangs up or rpc_close is called. */
bool rpc_wait_closed(Rpc *rpc, Wait wait);
bool rpc_is_closed(Rpc *rpc);

/* `args`, `bytes` and `reply_bytes` may be NULL. When the wait ends, the peer is told and has a few seconds to
 * finish, so that a stopped command is really gone on return; a success that arrives by then is still returned.
 * A request that has not been sent whole by then fails at once, and the connection stays usable.
 * A lost connection is ERROR_UNAVAILABLE. */
json_t *rpc_call(Rpc *rpc, const char *op, json_t *args, GBytes *bytes, GBytes **reply_bytes, Wait wait,
                 GError **error);

/* A table of operations, for handlers. */
typedef struct {
    const char *op;
    RpcHandler handler;
} RpcRoute;

json_t *rpc_dispatch(const RpcRoute *routes, size_t count, void *data, RpcRequest *request, GError **error);
