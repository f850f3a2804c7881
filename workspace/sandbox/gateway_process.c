#include "workspace/sandbox/gateway_process.h"

#include <signal.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/channel.h"
#include "base/error.h"
#include "base/fd.h"
#include "base/frame.h"
#include "base/json.h"
#include "base/lock.h"
#include "base/process.h"
#include "workspace/gateway/handover.h"
#include "workspace/sandbox/downloader_process.h"

/* A gateway never blocks, so it answers at once or is broken. */
enum { ANSWER_SECONDS = 20 };

struct GatewayProcess {
    pid_t pid;
    pthread_mutex_t mutex;
    int control;
    DownloaderProcess *downloader;
};

static bool send_settings(GatewayProcess *gateway, const SandboxSpec *spec, GError **error)
{
    json_auto_t *settings = json_pack("{s:o, s:s?, s:s?}", "hosts", json_deep_copy(spec->hosts), "proxy",
                                      spec->installation.proxy, "no_proxy", spec->installation.no_proxy);
    return frame_send(gateway->control, settings, NULL, wait_seconds(ANSWER_SECONDS, NULL), error);
}

GatewayProcess *gateway_process_start(const SandboxKit *kit, const SandboxSpec *spec, int *launcher_socket,
                                      GError **error)
{
    auto_fd int control = -1, their_control = -1, launcher = -1, their_launcher = -1;
    if (!socket_pair_open(&control, &their_control, error) || !socket_pair_open(&launcher, &their_launcher, error))
        return NULL;
    auto_fd int to_downloader = -1;
    DownloaderProcess *downloader = downloader_process_new(kit, spec, &to_downloader, error);
    if (!downloader)
        return NULL;
    g_autofree char *program = kit_path(kit, KIT_GATEWAY);
    const int fds[] = {-1,
                       -1,
                       STDERR_FILENO,
                       [GATEWAY_FD_CONTROL] = their_control,
                       [GATEWAY_FD_LAUNCHER] = their_launcher,
                       [GATEWAY_FD_DOWNLOADER] = to_downloader};
    ProcessSpec process = {
        .argv = (const char *const[]){program, NULL}, .fds = fds, .fd_count = G_N_ELEMENTS(fds), .directory = "/"};
    pid_t pid = process_spawn(&process, error);
    if (pid < 0) {
        downloader_process_free(downloader);
        return NULL;
    }

    GatewayProcess *gateway = g_new(GatewayProcess, 1);
    *gateway = (GatewayProcess){pid, PTHREAD_MUTEX_INITIALIZER, fd_steal(&control), downloader};
    if (!send_settings(gateway, spec, error)) {
        gateway_process_free(gateway);
        return or_null(fail_prefix(error, "starting the gateway"));
    }
    *launcher_socket = fd_steal(&launcher);
    return gateway;
}

json_t *gateway_process_call(GatewayProcess *gateway, const char *op, json_t *args, GError **error)
{
    HOLD(&gateway->mutex);
    Wait wait = wait_seconds(ANSWER_SECONDS, NULL);
    json_auto_t *request = json_pack("{s:s, s:O*}", "op", op, "args", args);
    json_auto_t *reply = NULL;
    g_autoptr(GBytes) bytes = NULL;
    g_autoptr(GError) cause = NULL;
    if (frame_send(gateway->control, request, NULL, wait, &cause))
        reply = frame_receive(gateway->control, 0, &bytes, wait, &cause);
    if (!reply) {
        /* It may have missed a change of the rules, so it must not go on under the old ones. */
        kill(gateway->pid, SIGKILL);
        shutdown(gateway->control, SHUT_RDWR);
        return or_null(fail(error, ERROR_WORKSPACE_LOST, "the workspace's gateway has ended: %s", cause->message));
    }
    json_t *result = json_object_get(reply, "result");
    return result ? json_incref(result) : or_null(fail_from_json(error, json_object_get(reply, "error")));
}

void gateway_process_free(GatewayProcess *gateway)
{
    if (!gateway)
        return;
    kill(gateway->pid, SIGKILL);
    process_wait(gateway->pid, NULL, wait_seconds(ANSWER_SECONDS, NULL), NULL);
    downloader_process_free(gateway->downloader);
    fd_close(&gateway->control);
    g_free(gateway);
}
