#include "cli/signals.h"

#include <signal.h>

#include "base/error.h"
#include "base/task.h"

static Signals signals;
static sigset_t watched;

static void watch(void *data G_GNUC_UNUSED)
{
    g_autoptr(GError) reason = NULL;
    fail(&reason, ERROR_INTERRUPTED, "it was ended by a signal" NEXT_STEP "Run it again.");
    int received = 0;
    sigwait(&watched, &received);
    cancel_trigger(signals.first, reason);
    sigwait(&watched, &received);
    cancel_trigger(signals.second, reason);
}

const Signals *signals_watch(GError **error)
{
    sigemptyset(&watched);
    sigaddset(&watched, SIGTERM);
    sigaddset(&watched, SIGINT);
    /* A blocked signal arrives even if it is ignored, which would defeat nohup. */
    struct sigaction on_hangup;
    if (sigaction(SIGHUP, NULL, &on_hangup) == 0 && on_hangup.sa_handler != SIG_IGN)
        sigaddset(&watched, SIGHUP);
    pthread_sigmask(SIG_BLOCK, &watched, NULL);
    signals = (Signals){cancel_new(), cancel_new()};
    return task_detach(watch, NULL, error) ? &signals : NULL;
}
