#include "base/wait.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <stdatomic.h>
#include <sys/eventfd.h>
#include <time.h>

#include "base/error.h"
#include "base/fd.h"
#include "base/lock.h"

/* A condition variable cannot watch a descriptor, so its waiter looks at the cancel this often. */
enum { CANCEL_POLL_MS = 100 };

struct Cancel {
    atomic_int references;
    pthread_mutex_t lock;
    GError *reason;
    int fd;
};

Cancel *cancel_new(void)
{
    Cancel *cancel = g_new0(Cancel, 1);
    cancel->references = 1;
    pthread_mutex_init(&cancel->lock, NULL);
    /* With no descriptor to spare this is -1, and waiters notice the trigger by polling. */
    cancel->fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    return cancel;
}

Cancel *cancel_ref(Cancel *cancel)
{
    cancel->references++;
    return cancel;
}

void cancel_unref(Cancel *cancel)
{
    if (!cancel || --cancel->references > 0)
        return;
    fd_close(&cancel->fd);
    g_clear_error(&cancel->reason);
    pthread_mutex_destroy(&cancel->lock);
    g_free(cancel);
}

void cancel_trigger(Cancel *cancel, const GError *reason)
{
    HOLD(&cancel->lock);
    if (cancel->reason)
        return;
    if (reason)
        cancel->reason = g_error_copy(reason);
    else
        fail(&cancel->reason, ERROR_STOPPED, "it was stopped");
    eventfd_write(cancel->fd, 1);
}

bool cancel_is_triggered(Cancel *cancel)
{
    if (!cancel)
        return false;
    HOLD(&cancel->lock);
    return cancel->reason != NULL;
}

int cancel_fd(Cancel *cancel)
{
    return cancel ? cancel->fd : -1;
}

Wait wait_seconds(double seconds, Cancel *cancel)
{
    return (Wait){.deadline_us = g_get_monotonic_time() + (int64_t)(seconds * G_USEC_PER_SEC), .cancel = cancel};
}

Wait wait_within(Wait wait, double seconds)
{
    Wait shorter = wait_seconds(seconds, wait.cancel);
    return shorter.deadline_us < wait.deadline_us ? shorter : wait;
}

Wait wait_forever(Cancel *cancel)
{
    return (Wait){.deadline_us = INT64_MAX / 2, .cancel = cancel};
}

int wait_remaining_ms(Wait wait)
{
    int64_t remaining = (wait.deadline_us - g_get_monotonic_time() + 999) / 1000;
    return (int)CLAMP(remaining, 0, INT_MAX);
}

bool wait_check(Wait wait, GError **error)
{
    if (cancel_is_triggered(wait.cancel)) {
        g_propagate_error(error, g_error_copy(wait.cancel->reason));
        return false;
    }
    return wait_remaining_ms(wait) > 0 || fail(error, ERROR_TIMED_OUT, "the time allowed ran out");
}

static int slice_ms(Wait wait, bool can_watch_cancel)
{
    int remaining = wait_remaining_ms(wait);
    return wait.cancel && !can_watch_cancel ? MIN(remaining, CANCEL_POLL_MS) : remaining;
}

bool wait_fd(int fd, short events, Wait wait, GError **error)
{
    struct pollfd watched[] = {{.fd = fd, .events = events}, {.fd = cancel_fd(wait.cancel), .events = POLLIN}};
    while (wait_check(wait, error)) {
        if (poll(watched, G_N_ELEMENTS(watched), slice_ms(wait, watched[1].fd >= 0)) < 0 && errno != EINTR)
            return fail_errno(error, errno, "waiting");
        if (watched[0].revents)
            return true;
    }
    return false;
}

bool wait_sleep(double seconds, Wait wait, GError **error)
{
    wait_fd(-1, 0, wait_within(wait, seconds), NULL);
    return wait_check(wait, error);
}

bool wait_condition(pthread_cond_t *condition, pthread_mutex_t *held, Wait wait, GError **error)
{
    if (!wait_check(wait, error))
        return false;
    int64_t until_us = g_get_monotonic_time() + (int64_t)slice_ms(wait, false) * 1000;
    struct timespec until = {.tv_sec = until_us / G_USEC_PER_SEC, .tv_nsec = until_us % G_USEC_PER_SEC * 1000};
    pthread_cond_clockwait(condition, held, CLOCK_MONOTONIC, &until);
    return true;
}
