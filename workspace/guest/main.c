/* thimble-guest: PID 1 of a workspace and, started again by itself, the supervisor of each command. */
#include <fcntl.h>
#include <malloc.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/log.h"
#include "workspace/guest/browse.h"
#include "workspace/guest/environment.h"
#include "workspace/guest/helpers.h"
#include "workspace/guest/ops.h"
#include "workspace/guest/reads.h"
#include "workspace/guest/relay.h"
#include "workspace/guest/supervisor.h"
#include "workspace/guest/text_filter.h"
#include "workspace/guest/writes.h"

enum { HOST_FD = 3, MMAP_THRESHOLD = 128 << 10 };

static json_t *op_ping(void *data G_GNUC_UNUSED, RpcRequest *request G_GNUC_UNUSED, GError **error G_GNUC_UNUSED)
{
    return json_object();
}

static const RpcRoute routes[] = {
    {"guest.ping", op_ping},
    {"guest.run", op_run},
    {"guest.jobs", op_jobs},
    {"guest.job", op_job},
    {"guest.processes", op_processes},
    {"guest.ports", op_ports},
    {"guest.read", op_read},
    {"guest.stage", op_stage},
    {"guest.write", op_write},
    {"guest.missing", op_missing},
    {"guest.servers", op_servers},
    {"guest.respell", op_respell},
    {"guest.activity", op_activity},
    {"guest.stdio.start", op_stdio_start},
    {"guest.stdio.send", op_stdio_send},
    {"guest.stdio.receive", op_stdio_receive},
    {"guest.stdio.stop", op_stdio_stop},
};

static json_t *serve(void *data, RpcRequest *request, GError **error)
{
    static _Atomic int64_t commands;
    Helper *helper = helper_for(request->op);
    if (helper) {
        json_object_set_new(request->args, "commands", json_integer(commands));
        return helper_call(helper, request, error);
    }
    commands += g_str_equal(request->op, "guest.run") || g_str_equal(request->op, "guest.write");
    return rpc_dispatch(routes, G_N_ELEMENTS(routes), data, request, error);
}

/* The kernel ends the rest of the workspace with its PID 1. */
static void on_host_gone(void *data G_GNUC_UNUSED)
{
    _exit(0);
}

static void become_init(void)
{
    /* Commands run as the same user, and could otherwise trace this process and take its descriptors. */
    prctl(PR_SET_DUMPABLE, 0);
    /* The kernel reaps every child and orphan. No handler is installed, so no command's signal reaches PID 1. */
    signal(SIGCHLD, SIG_IGN);
    signal(SIGPIPE, SIG_IGN);
    fcntl(HOST_FD, F_SETFD, FD_CLOEXEC);
    umask(022);
}

/* Hundreds of guests may sit idle: one heap for all threads, and large buffers go back to the kernel. */
static void keep_memory_small(void)
{
    mallopt(M_ARENA_MAX, 1);
    mallopt(M_MMAP_THRESHOLD, MMAP_THRESHOLD);
}

static int run_guest(void)
{
    become_init();
    keep_memory_small();
    environment_prepare();
    g_autoptr(GError) error = NULL;
    const RpcOptions options = {.handler = serve, .closed = on_host_gone};
    int listener = relay_listen(&error);
    Rpc *host = listener < 0 ? NULL : rpc_start_take(HOST_FD, &options, &error);
    if (!host) {
        log_error("%s", error->message);
        return 1;
    }
    for (;;)
        relay_accept(listener, host);
}

int main(int argc, char **argv)
{
    if (argc > 2 && g_str_equal(argv[1], SUPERVISOR_NAME))
        return supervisor_run(argv + 2);
    log_set_program("guest");
    if (argc > 5 && g_str_equal(argv[1], READS_NAME))
        return reads_run(argv + 2);
    if (argc > 3 && g_str_equal(argv[1], WRITES_NAME))
        return writes_run(argv + 2);
    if (argc == 4 && g_str_equal(argv[1], BROWSE_NAME))
        return browse_run(argv[2], argv[3]);
    if (argc > 1 && g_str_equal(argv[1], TEXT_FILTER_NAME))
        return text_filter_run(argv[2]);
    if (getpid() == 1)
        return run_guest();
    log_error("thimble-guest runs only as PID 1 of a workspace");
    return 2;
}
