/* Addresses and credentials of Slack, the model and the forge, by their environment variables' names. A value from
 * the environment or the env file outranks one saved in the store. */
#pragma once
#include "base/secret.h"
#include "bot/store/store.h"

typedef struct Connections Connections;

/* `given` is an object of the variables that were set. Credentials are registered as secrets. */
Connections *connections_open(Store *store, const json_t *given, GError **error);
void connections_free(Connections *connections);

/* Replaces each member that names a key's file, such as THIMBLE_GITHUB_KEY_FILE, by one that holds the file's text,
 * such as THIMBLE_GITHUB_KEY. */
G_GNUC_WARN_UNUSED_RESULT bool connections_read_files(json_t *values, GError **error);

/* A copy, or NULL if unset. A key from a file is asked for by the name of its text. */
Secret *connection_get(Connections *connections, const char *name);

/* Saves {NAME: VALUE, or null to remove it}, all or nothing. Refuses a name that the environment fixes, and a new
 * address for a credential that is not given again with it. */
bool connections_change(Connections *connections, json_t *changes, GError **error);

/* What the API calls their version. Unlike connections_version, it gives no number again after a restart but 0. */
int64_t connections_last_change(Connections *connections);

/* A change that was made from that version. It is refused if one of the same service's values has changed since. */
bool connections_change_from(Connections *connections, int64_t version, json_t *changes, GError **error);

/* {NAME: VALUE} as they would be after a change, or why it would be refused. It holds credentials. */
json_t *connections_preview(Connections *connections, json_t *changes, GError **error);

/* Takes back the last change, if it made this version and is at most a quarter of an hour old. */
G_GNUC_WARN_UNUSED_RESULT bool connections_undo(Connections *connections, int64_t version, GError **error);

/* Whether any value is set for "slack", "model" or "forge". */
bool connections_have_any(Connections *connections, const char *service);

/* Grows with each change, so that a cached client can tell that it is out of date. */
unsigned connections_version(Connections *connections);

/* Sets the one function that is called after each change; it must not block. NULL removes it, and waits for a call. */
void connections_watch(Connections *connections, void (*changed)(void *data), void *data);

/* [{"name", "value", "secret", "source"}] for every variable, with credentials masked. */
json_t *connections_describe(Connections *connections);

/* Whether an environment variable of this name belongs here. */
bool connection_is_variable(const char *name);

/* {NAME: what it means} for each of those. */
json_t *connections_help(void);

/* Whether the variables that were set outrank a saved value of this name. */
bool connection_is_given(const json_t *given, const char *name);

/* Encrypts the credentials that version 0.1.0 saved in clear. */
G_GNUC_WARN_UNUSED_RESULT bool connections_encrypt_saved(Store *store, GError **error);
