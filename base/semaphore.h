/* Lets only so many threads do something at once. */
#pragma once
#include "base/wait.h"

typedef struct {
    pthread_mutex_t lock;
    pthread_cond_t released;
    int free;
} Semaphore;

#define SEMAPHORE_INITIALIZER(count) \
    { \
        PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, (count) \
    }

G_GNUC_WARN_UNUSED_RESULT bool semaphore_acquire(Semaphore *semaphore, Wait wait, GError **error);
void semaphore_release(Semaphore *semaphore);
