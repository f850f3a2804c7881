#include "base/keyed_lock.h"

#include <string.h>

#include "base/lock.h"

struct KeyedLock {
    pthread_mutex_t mutex;
    pthread_cond_t released;
    GTree *held;
};

struct HeldKey {
    KeyedLock *lock;
    char *key;
};

KeyedLock *keyed_lock_new(void)
{
    KeyedLock *lock = g_new(KeyedLock, 1);
    *lock = (KeyedLock){PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, g_tree_new((GCompareFunc)strcmp)};
    return lock;
}

void keyed_lock_free(KeyedLock *lock)
{
    g_tree_unref(lock->held);
    g_free(lock);
}

HeldKey *keyed_lock_acquire(KeyedLock *lock, const char *key, Wait wait, GError **error)
{
    HOLD(&lock->mutex);
    while (g_tree_lookup(lock->held, key))
        if (!wait_condition(&lock->released, &lock->mutex, wait, error))
            return NULL;
    HeldKey *held = g_new(HeldKey, 1);
    *held = (HeldKey){lock, g_strdup(key)};
    g_tree_insert(lock->held, held->key, held);
    return held;
}

void keyed_lock_release(HeldKey *held)
{
    KeyedLock *lock = held->lock;
    HOLD(&lock->mutex);
    g_tree_remove(lock->held, held->key);
    pthread_cond_broadcast(&lock->released);
    g_free(held->key);
    g_free(held);
}
