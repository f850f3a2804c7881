/* What proves Thimble to the model's server. Each comes from a variable of Thimble's own, never from the machine's
 * profiles, its metadata service or other programs' variables. */
#pragma once
#include "base/http/http.h"
#include "bot/config/connections.h"
#include "bot/config/google_key.h"

/* At most one of `key`, `aws_key_id` and `google` is set. */
typedef struct {
    Secret *key;
    Secret *aws_key_id, *aws_secret, *aws_session;
    char *aws_scope;
    GoogleKey *google;
    json_t *headers; /* the operator's; see bot/config/headers.h */
} Credentials;

/* `url` is the server's, or NULL. Clear them after a failure too. */
bool credentials_read(Credentials *credentials, Connections *connections, const char *url, GError **error);
void credentials_clear(Credentials *credentials);

/* The variable that holds them. */
const char *credentials_name(const Credentials *credentials);

/* Adds them to the headers, or has the request signed. A key goes in `key_header`, or if that is NULL as a bearer
 * token. The operator's headers outrank these. */
bool credentials_apply(const Credentials *credentials, const char *key_header, json_t *headers, HttpRequest *request,
                       Wait wait, GError **error);
