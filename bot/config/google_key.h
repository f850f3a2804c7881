/* The JSON key file of a Google service account. */
#pragma once
#include "base/secret.h"

typedef struct {
    char *email, *token_url;
    Secret *private_key; /* in PEM */
} GoogleKey;

GoogleKey *google_key_parse(const char *text, GError **error);
void google_key_free(GoogleKey *key);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(GoogleKey, google_key_free)
