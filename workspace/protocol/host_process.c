#include "workspace/protocol/host_process.h"

#include <signal.h>
#include <unistd.h>

#include "base/channel.h"
#include "base/error.h"
#include "base/fd.h"
#include "base/log.h"
#include "base/process.h"
#include "base/worker.h"
#include "workspace/protocol/host_messages.h"
#include "workspace/protocol/layout.h"

enum { STOP_TIMEOUT_S = 30 };

struct HostProcess {
    pid_t pid;
    Rpc *rpc;
};

static pid_t spawn_host(const char *host_folder, const char *install_folder, const char *mirrors_folder, int socket_fd,
                        GError **error)
{
    g_autofree char *program = process_helper_path("thimble-host");
    g_autofree char *own = g_canonicalize_filename(host_folder, NULL);
    g_autofree char *install = g_canonicalize_filename(install_folder, NULL);
    g_autofree char *mirrors = g_canonicalize_filename(mirrors_folder, NULL);
    const char *argv[] = {program, own, install, mirrors, NULL};
    const int fds[] = {-1, -1, STDERR_FILENO, socket_fd};
    ProcessSpec spec = {.argv = argv, .fds = fds, .fd_count = G_N_ELEMENTS(fds), .directory = "/"};
    return process_spawn(&spec, error);
}

HostProcess *host_process_start(const char *host_folder, const char *install_folder, const char *mirrors_folder,
                                const RpcOptions *options, GError **error)
{
    auto_fd int ours = -1, theirs = -1;
    /* With a password in it, the record of the installation is private to the worker. */
    g_autofree char *record = g_build_filename(install_folder, "install.json", NULL);
    if (!worker_make_folder(host_folder, error) || !worker_take_over(record, error) ||
        !socket_pair_open(&ours, &theirs, error))
        return NULL;

    g_autoptr(HostProcess) host = g_new0(HostProcess, 1);
    host->pid = spawn_host(host_folder, install_folder, mirrors_folder, theirs, error);
    if (host->pid > 0)
        host->rpc = rpc_start_take(fd_steal(&ours), options, error);
    return host->rpc ? g_steal_pointer(&host) : NULL;
}

HostProcess *host_process_start_in(const char *state_dir, const RpcOptions *options, GError **error)
{
    g_autofree char *folder = g_build_filename(state_dir, STATE_HOST, NULL);
    g_autofree char *install = g_build_filename(state_dir, STATE_INSTALL, NULL);
    g_autofree char *mirrors = g_build_filename(state_dir, STATE_MIRRORS, NULL);
    return host_process_start(folder, install, mirrors, options, error);
}

Rpc *host_process_rpc(HostProcess *host)
{
    return host->rpc;
}

bool host_process_probe(HostProcess *host, Wait wait, GError **error)
{
    json_auto_t *result = rpc_call(host->rpc, "host.probe", NULL, NULL, NULL, wait, error);
    HostProbe probe;
    return result && host_probe_parse(result, &probe, error) &&
           (probe.supported || fail_from_json(error, probe.problem));
}

/* The process is the keeper, whose death kills the host. The next keeper removes the control group. */
void host_process_kill(HostProcess *host)
{
    kill(host->pid, SIGKILL);
}

void host_process_stop(HostProcess *host)
{
    if (!host)
        return;
    if (host->rpc)
        rpc_close(host->rpc);
    rpc_unref(host->rpc);
    int status = 0;
    if (host->pid > 0 && (!process_wait(host->pid, &status, wait_seconds(STOP_TIMEOUT_S, NULL), NULL) || status != 0))
        log_warn("the host ended with status %d", status);
    g_free(host);
}
