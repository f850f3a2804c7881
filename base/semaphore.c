#include "base/semaphore.h"

#include "base/lock.h"

bool semaphore_acquire(Semaphore *semaphore, Wait wait, GError **error)
{
    HOLD(&semaphore->lock);
    while (semaphore->free == 0)
        if (!wait_condition(&semaphore->released, &semaphore->lock, wait, error))
            return false;
    semaphore->free--;
    return true;
}

void semaphore_release(Semaphore *semaphore)
{
    HOLD(&semaphore->lock);
    semaphore->free++;
    pthread_cond_broadcast(&semaphore->released);
}
