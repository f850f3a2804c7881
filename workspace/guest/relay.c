#include "workspace/guest/relay.h"

#include <errno.h>
#include <stdatomic.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "base/error.h"
#include "base/fd.h"
#include "base/lock.h"
#include "workspace/protocol/layout.h"

enum { MAX_CLIENTS = 32, MAX_REQUESTS_EACH = 4 };

static const double RETRY_S = 0.05;

typedef struct {
    Rpc *outwards;
    Rpc *rpc;
} Client;

static atomic_int client_count;

/* A client may hang up before `rpc` is set. */
static pthread_mutex_t starting = PTHREAD_MUTEX_INITIALIZER;

int relay_listen(GError **error)
{
    const struct sockaddr_un address = {.sun_family = AF_UNIX, .sun_path = WORKSPACE_SOCKET};
    auto_fd int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd >= 0 && bind(fd, (const struct sockaddr *)&address, sizeof address) == 0 && listen(fd, SOMAXCONN) == 0)
        return fd_steal(&fd);
    fail_errno(error, errno, "listening at %s", WORKSPACE_SOCKET);
    return -1;
}

static json_t *pass_outwards(void *data, RpcRequest *request, GError **error)
{
    const Client *client = data;
    if (!g_str_has_prefix(request->op, "service."))
        return rpc_dispatch(NULL, 0, NULL, request, error);
    return rpc_call(client->outwards, request->op, request->args, request->bytes, &request->reply_bytes, request->wait,
                    error);
}

static void on_hang_up(void *data)
{
    g_autofree Client *client = data;
    pthread_mutex_lock(&starting);
    g_autoptr(Rpc) rpc = client->rpc;
    pthread_mutex_unlock(&starting);
    rpc_close(rpc);
    client_count--;
}

void relay_accept(int listener, Rpc *outwards)
{
    /* Further clients wait in the listener's queue. */
    int fd = client_count < MAX_CLIENTS ? accept4(listener, NULL, NULL, SOCK_CLOEXEC) : -1;
    if (fd < 0) {
        wait_sleep(RETRY_S, wait_forever(NULL), NULL);
        return;
    }
    Client *client = g_new(Client, 1);
    client->outwards = outwards;
    const RpcOptions options = {
        .handler = pass_outwards, .closed = on_hang_up, .data = client, .max_requests = MAX_REQUESTS_EACH};
    HOLD(&starting);
    client->rpc = rpc_start_take(fd, &options, NULL);
    if (client->rpc)
        client_count++;
    else
        g_free(client);
}
