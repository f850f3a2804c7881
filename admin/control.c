#include "admin/control.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdatomic.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "admin/api.h"
#include "base/error.h"
#include "base/fd.h"
#include "base/task.h"
#include "bot/store/files.h"
#include "workspace/protocol/layout.h"

#define SOCKET_NAME "control.sock"
enum { MAX_CLIENTS = 1000 };

struct Control {
    Service *service;
    int fd;
    Cancel *stop;
    Task *task;
    atomic_int clients;
};

/* By way of a descriptor, since a state folder's path may be longer than a socket address allows. */
static struct sockaddr_un address_in(int folder_fd)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    g_snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d/" SOCKET_NAME, folder_fd);
    return address;
}

static json_t *handle_request(void *control, RpcRequest *request, GError **error)
{
    return api_call_from_machine(((Control *)control)->service, request, error);
}

static void count_leaving(void *control)
{
    ((Control *)control)->clients--;
}

static json_t *turn_away(void *control G_GNUC_UNUSED, RpcRequest *request G_GNUC_UNUSED, GError **error)
{
    return or_null(fail(error, ERROR_RATE_LIMITED,
                        "%d commands are already connected to the service" NEXT_STEP
                        "Try again once some of them have ended.",
                        MAX_CLIENTS));
}

static void release_client(void *rpc)
{
    rpc_close(rpc);
    rpc_unref(rpc);
}

static void accept_clients(void *data)
{
    Control *control = data;
    g_autoptr(GPtrArray) clients = g_ptr_array_new_with_free_func(release_client);
    RpcOptions options = {.closed = count_leaving, .data = control, .max_bytes = FILES_MAX_BYTES};
    Wait running = wait_forever(control->stop);
    while (wait_fd(control->fd, POLLIN, running, NULL)) {
        for (unsigned i = clients->len; i-- > 0;)
            if (rpc_is_closed(clients->pdata[i]))
                g_ptr_array_remove_index_fast(clients, i);
        options.handler = clients->len < MAX_CLIENTS ? handle_request : turn_away;
        int fd = accept4(control->fd, NULL, NULL, SOCK_CLOEXEC);
        Rpc *client = fd >= 0 ? rpc_start_take(fd, &options, NULL) : NULL;
        control->clients += client != NULL;
        if (client)
            g_ptr_array_add(clients, client);
        else
            wait_sleep(0.1, running, NULL);
    }
}

Control *control_start(Service *service, GError **error)
{
    /* The folder is locked, so a socket found there is a dead one. */
    unlinkat(service->lock_fd, SOCKET_NAME, 0);
    struct sockaddr_un address = address_in(service->lock_fd);
    auto_fd int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0 || bind(fd, (struct sockaddr *)&address, sizeof address) < 0 || listen(fd, SOMAXCONN) < 0)
        return or_null(fail_errno(error, errno, "making the control socket"));
    Control *control = g_new(Control, 1);
    *control = (Control){.service = service, .fd = fd_steal(&fd), .stop = cancel_new()};
    control->task = task_start(accept_clients, control, error);
    if (!control->task)
        g_clear_pointer(&control, control_stop);
    return control;
}

bool control_has_clients(Control *control)
{
    return control->clients > 0;
}

void control_stop(Control *control)
{
    unlinkat(control->service->lock_fd, SOCKET_NAME, 0);
    cancel_trigger(control->stop, NULL);
    task_join(control->task);
    fd_close(&control->fd);
    cancel_unref(control->stop);
    g_free(control);
}

Rpc *control_connect(const char *state_dir, GError **error)
{
    g_autofree char *folder = g_build_filename(state_dir, STATE_SERVICE, NULL);
    auto_fd int folder_fd = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC);
    struct sockaddr_un address = address_in(folder_fd);
    auto_fd int fd = folder_fd >= 0 ? socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0) : -1;
    if (fd >= 0 && connect(fd, (struct sockaddr *)&address, sizeof address) == 0)
        return rpc_start_take(fd_steal(&fd), &(RpcOptions){.max_bytes = FILES_MAX_BYTES}, error);
    if (errno != EACCES)
        return or_null(fail(error, ERROR_UNAVAILABLE, "no service is running on %s", state_dir));
    return or_null(fail(error, ERROR_PERMISSION_DENIED,
                        "you may not enter %s" NEXT_STEP "Run this as the user that Thimble runs as, or with sudo.",
                        folder));
}
