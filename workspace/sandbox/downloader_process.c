#include "workspace/sandbox/downloader_process.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/channel.h"
#include "base/error.h"
#include "base/fd.h"
#include "base/log.h"
#include "base/process.h"
#include "base/task.h"
#include "workspace/gateway/handover.h"
#include "workspace/sandbox/trust.h"

struct DownloaderProcess {
    char *program, *ca_bundle, *cache, *min_free_bytes;
    int socket, authority; /* the second is the kit's */
    Cancel *cancel;
    Task *task;
};

static bool run_until_idle(const DownloaderProcess *downloader, GError **error)
{
    const char *cache = downloader->cache;
    if (*cache && g_mkdir_with_parents(cache, 0700) < 0)
        log_warn("making %s: %s", cache, g_strerror(errno));
    const int fds[] = {
        -1, -1,
        STDERR_FILENO, [DOWNLOADER_FD_GATEWAY] = downloader->socket, [DOWNLOADER_FD_AUTHORITY] = downloader->authority};
    const char *const argv[] = {downloader->program, downloader->ca_bundle, cache, downloader->min_free_bytes, NULL};
    pid_t pid =
        process_spawn(&(ProcessSpec){.argv = argv, .fds = fds, .fd_count = G_N_ELEMENTS(fds), .directory = "/"}, error);
    int status = 0;
    return pid > 0 && process_wait(pid, &status, wait_forever(downloader->cancel), error) &&
           (status == 0 || fail(error, ERROR_FAILED, "it ended with status %d", status));
}

static void supervise(void *data)
{
    const DownloaderProcess *downloader = data;
    char waiting[256];
    while (wait_fd(downloader->socket, POLLIN, wait_forever(downloader->cancel), NULL) &&
           recv(downloader->socket, waiting, 1, MSG_PEEK | MSG_DONTWAIT) > 0) {
        g_autoptr(GError) error = NULL;
        if (run_until_idle(downloader, &error) || cancel_is_triggered(downloader->cancel))
            continue;
        log_error("running a workspace's downloader: %s", error->message);
        /* This closes the connections that wait, which would otherwise start it again and again. */
        while (recv(downloader->socket, waiting, sizeof waiting, MSG_DONTWAIT) > 0)
            continue;
    }
}

DownloaderProcess *downloader_process_new(const SandboxKit *kit, const SandboxSpec *spec, int *gateway_socket,
                                          GError **error)
{
    DownloaderProcess *downloader = g_new(DownloaderProcess, 1);
    *downloader = (DownloaderProcess){
        .program = kit_path(kit, KIT_DOWNLOADER),
        .ca_bundle = g_strdup(trust_machine_bundle(spec) ?: ""),
        .cache = spec->cache ? g_canonicalize_filename(spec->cache, NULL) : g_strdup(""),
        .min_free_bytes = g_strdup_printf("%" PRId64, spec->min_free_bytes),
        .socket = -1,
        .authority = kit->authority_fd,
        .cancel = cancel_new(),
    };
    if (socket_pair_open(&downloader->socket, gateway_socket, error) &&
        (downloader->task = task_start(supervise, downloader, error)))
        return downloader;
    downloader_process_free(downloader);
    return NULL;
}

void downloader_process_free(DownloaderProcess *downloader)
{
    if (!downloader)
        return;
    cancel_trigger(downloader->cancel, NULL);
    task_join(downloader->task);
    cancel_unref(downloader->cancel);
    fd_close(&downloader->socket);
    g_free(downloader->program);
    g_free(downloader->ca_bundle);
    g_free(downloader->cache);
    g_free(downloader->min_free_bytes);
    g_free(downloader);
}
