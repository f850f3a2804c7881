/* Locks named by keys, whose waiters can be stopped. A key costs nothing while nobody holds it. */
#pragma once
#include "base/wait.h"

typedef struct KeyedLock KeyedLock;

KeyedLock *keyed_lock_new(void);
void keyed_lock_free(KeyedLock *lock);

/* Holds the key until the result is released. Fails once the wait ends; a key that is free is taken even then. */
typedef struct HeldKey HeldKey;
G_GNUC_WARN_UNUSED_RESULT
HeldKey *keyed_lock_acquire(KeyedLock *lock, const char *key, Wait wait, GError **error);
void keyed_lock_release(HeldKey *held);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(HeldKey, keyed_lock_release)
