/* Deadlines and cancellation. Every blocking call takes a Wait and ends when it does. */
#pragma once
#include <glib.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

/* A one-way switch that any thread may throw. Counted by reference. */
typedef struct Cancel Cancel;

Cancel *cancel_new(void);
Cancel *cancel_ref(Cancel *cancel);
void cancel_unref(Cancel *cancel);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Cancel, cancel_unref)

/* Waiters fail with a copy of the first `reason` given, or with ERROR_STOPPED if it is NULL. */
void cancel_trigger(Cancel *cancel, const GError *reason);

/* These two accept NULL. The descriptor (-1 for NULL) is readable once triggered; poll it, never read it. */
bool cancel_is_triggered(Cancel *cancel);
int cancel_fd(Cancel *cancel);

typedef struct {
    int64_t deadline_us; /* on the monotonic clock */
    Cancel *cancel;      /* borrowed; may be NULL */
} Wait;

Wait wait_seconds(double seconds, Cancel *cancel);

/* The same cancel, and the earlier of the two deadlines. */
Wait wait_within(Wait wait, double seconds);

/* Only for a loop that listens for work, which ends with its peer or its cancel. */
Wait wait_forever(Cancel *cancel);

int wait_remaining_ms(Wait wait);

/* Fails with the cancel's reason or ERROR_TIMED_OUT once the wait is over. */
bool wait_check(Wait wait, GError **error);

/* Until poll reports `events` (or a hang-up) on the descriptor. */
bool wait_fd(int fd, short events, Wait wait, GError **error);

/* Fails if the wait ends sooner. */
bool wait_sleep(double seconds, Wait wait, GError **error);

/* One round of waiting on a condition whose mutex is held. It may return early: call it in a loop. */
bool wait_condition(pthread_cond_t *condition, pthread_mutex_t *held, Wait wait, GError **error);

/* Milliseconds since the Unix epoch: the form of every stored time. */
static inline int64_t now_ms(void)
{
    return g_get_real_time() / 1000;
}
