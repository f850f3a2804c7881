/* The table `secrets`: named values, encrypted under the store key. A name says whose it is.
 * A value that the store key does not open is "locked": it is kept, and works again once its key is back. */
#pragma once
#include "base/secret.h"
#include "bot/store/store.h"

/* The name of a registry's login, from its name in the rules (empty for one of the machine's own) and its address. */
#define SECRET_OF_REGISTRY "registry:%s %s"

/* Saves the value, or removes it if `value` is NULL. It may be part of a transaction. */
G_GNUC_WARN_UNUSED_RESULT bool secrets_set(Store *store, const char *name, const char *value, GError **error);

/* Sets `*value` to NULL if there is none. Fails with ERROR_WRONG_STORE_KEY if it is locked. */
G_GNUC_WARN_UNUSED_RESULT bool secrets_get(Store *store, const char *name, Secret **value, GError **error);

/* The names of those that are locked. */
GStrv secrets_list_locked(Store *store, GError **error);
