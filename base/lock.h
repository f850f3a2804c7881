/* Scoped pthread locks. GLib's own use futexes directly, which ThreadSanitizer cannot follow. */
#pragma once
#include <glib.h>
#include <pthread.h>

static inline pthread_mutex_t *lock_acquire(pthread_mutex_t *mutex)
{
    pthread_mutex_lock(mutex);
    return mutex;
}

static inline void lock_release(pthread_mutex_t **held)
{
    pthread_mutex_unlock(*held);
}

/* Holds the mutex until the end of the enclosing block. */
#define HOLD(mutex) \
    __attribute__((cleanup(lock_release), unused)) pthread_mutex_t *G_PASTE(held_, __LINE__) = lock_acquire(mutex)
