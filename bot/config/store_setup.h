/* Opening a store together with its key. */
#pragma once
#include "bot/store/store.h"

/* Also finishes the upgrade of a store that version 0.1.0 wrote: it encrypts what was in clear, wipes what is left of
 * that in the files, and takes pauses out of the rules. If it is interrupted, the next call goes on. */
Store *store_open_with_key(const char *path, const char *key_path, GError **error);

/* Fails with ERROR_WRONG_STORE_KEY, naming them, if the key does not open some saved keys or current variables. A saved
 * key that `environment` outranks does not count. */
G_GNUC_WARN_UNUSED_RESULT bool store_check_key(Store *store, const json_t *environment, GError **error);
