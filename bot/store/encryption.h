/* Encrypting values under the store key, which is a file kept apart from the store and out of every backup.
 *
 * The file has a key of 64 hexadecimal digits on each line. The first encrypts, and all of them decrypt. The cipher is
 * AES-256-SIV with the value's name as associated data, so a value cannot be moved to another name. The same name and
 * value always give the same text, which lets versions of the rules be compared. */
#pragma once
#include "base/secret.h"
#include "bot/store/store.h"

#define STORE_KEY_VARIABLE "THIMBLE_STORE_KEY_FILE"
#define STORE_KEY_NAME "store.key"

/* The file that the variable in `environment` names, or else one in the state folder, outside the store's folder. */
char *store_key_path(const char *state_dir, const json_t *environment);

/* Reads the keys; call it before the store is shared. A missing file is made when the first value is encrypted. */
G_GNUC_WARN_UNUSED_RESULT bool store_load_key(Store *store, const char *path, GError **error);

/* Returns base64. A store in memory needs no key file. */
char *store_encrypt(Store *store, const char *name, const char *value, GError **error);

/* Fails with ERROR_WRONG_STORE_KEY if no key opens it under that name. */
Secret *store_decrypt(Store *store, const char *name, const char *encrypted, GError **error);

/* Sets the error for values that no key opens, which `names` lists for people. Returns false. */
bool store_fail_locked(Store *store, const char *names, GError **error);
