/* Access tokens of a Google service account. The process keeps the newest. */
#pragma once
#include "base/wait.h"
#include "bot/config/google_key.h"

/* A token that holds for some minutes yet. It is registered as a secret. */
Secret *google_token(const GoogleKey *key, Wait wait, GError **error);

/* Has the next call fetch a new one. */
void google_token_discard(void);
