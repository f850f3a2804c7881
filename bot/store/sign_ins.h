/* The table `sign_ins`: sign-in links, sessions and the metrics token. Only a token's SHA-256 is stored. */
#pragma once
#include "bot/store/store.h"

/* The numbers are stored. */
typedef enum { SIGN_IN_LINK = 0, SIGN_IN_SESSION = 1, SIGN_IN_METRICS = 2 } SignInKind;

/* Also deletes the tokens that have expired. A new metrics token replaces the old one. */
G_GNUC_WARN_UNUSED_RESULT
bool sign_ins_add(Store *store, SignInKind kind, const char *token, const char *person, int64_t expires_ms,
                  GError **error);

/* Sets `*person` to whose token it is, or to NULL if it is unknown or has expired. A link's token is spent. */
G_GNUC_WARN_UNUSED_RESULT
bool sign_ins_use(Store *store, SignInKind kind, const char *token, char **person, GError **error);

/* The person's links and sessions. */
G_GNUC_WARN_UNUSED_RESULT bool sign_ins_delete_of(Store *store, const char *person, GError **error);
