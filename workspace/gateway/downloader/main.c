/* thimble-downloader: the part of a workspace's gateway that serves download-only hosts. It is a program of its own so
 * that an idle workspace does not pay for OpenSSL and libcurl. See handover.h for how it is started. */
#include <errno.h>
#include <signal.h>
#include <stdio.h>

#include "base/confine/confine.h"
#include "base/fd.h"
#include "base/log.h"
#include "workspace/gateway/downloader/upstream.h"
#include "workspace/gateway/downloader/visitor.h"
#include "workspace/gateway/downloader/wire.h"
#include "workspace/gateway/handover.h"
#include "workspace/gateway/passing.h"
#include "workspace/gateway/poller.h"

#define CACHE_BYTES ((int64_t)4 << 30)

enum { IDLE_US = 3 * G_USEC_PER_SEC, CHECK_INTERVAL_MS = 100, EVENTS_PER_TURN = 256 };

static DownloadCache *cache;
static bool gateway_is_gone;

static void on_handover(void *data G_GNUC_UNUSED)
{
    int fds[2];
    ssize_t count = passing_receive(DOWNLOADER_FD_GATEWAY, fds, G_N_ELEMENTS(fds));
    gateway_is_gone = count < 0 && errno != EAGAIN;
    if (count == 2)
        visitor_start_take(fds[0], fds[1], cache);
    else if (count == 1)
        fd_close(&fds[0]);
}

static bool start(const char *ca_bundle, const char *cache_folder, int64_t min_free_bytes, GError **error)
{
    static Watch gateway = {DOWNLOADER_FD_GATEWAY, on_handover, NULL};
    const Confinement confinement = {
        .abilities = CONFINE_NETWORK | (*cache_folder ? CONFINE_WRITE_FILES : 0),
        .readable = (const char *const[]){ca_bundle, NULL},
        .writable = (const char *const[]){cache_folder, NULL},
    };
    if (!confine_self(&confinement, error))
        return false;
    g_autoptr(GError) fault = NULL;
    if (*cache_folder && !(cache = download_cache_open(cache_folder, CACHE_BYTES, min_free_bytes, &fault)))
        log_warn("going on without a cache: %s", fault->message);
    wires_open(DOWNLOADER_FD_AUTHORITY);
    return upstream_open(ca_bundle, error) && poller_open(error) && poller_add(&gateway, EPOLLIN, error);
}

static void serve(void)
{
    int64_t now = g_get_monotonic_time(), last_busy_us = now, next_check_us = now;
    for (bool more = true; !gateway_is_gone && now - last_busy_us < IDLE_US; more = visitors_run()) {
        upstream_wait(poller_fd(), more ? 0 : CHECK_INTERVAL_MS);
        upstream_run();
        for (int i = 0; i < EVENTS_PER_TURN && poller_step(0); i++)
            continue;
        now = g_get_monotonic_time();
        if (visitors_count() > 0)
            last_busy_us = now;
        if (now >= next_check_us) {
            visitors_check_limits();
            next_check_us = now + CHECK_INTERVAL_MS * 1000;
        }
    }
}

int main(int argc, char **argv)
{
    log_set_program("downloader");
    if (argc != 4) {
        fputs("thimble-downloader is a part of Thimble, which starts it by itself.\n", stderr);
        return 2;
    }
    signal(SIGPIPE, SIG_IGN);
    g_autoptr(GError) error = NULL;
    if (!start(argv[1], argv[2], g_ascii_strtoll(argv[3], NULL, 10), &error)) {
        log_error("starting the downloader: %s", error->message);
        return 1;
    }
    serve();
    return 0;
}
