/* The JSON Web Tokens by which a GitHub App or a Google service account proves itself. */
#pragma once
#include <openssl/evp.h>
#include <stdint.h>

#include "base/secret.h"

/* An RSA key in PKCS#1 or PKCS#8 PEM, also when written on one line with literal \n. EVP_PKEY_free it. */
EVP_PKEY *jwt_read_key(const char *pem, GError **error);

/* An RS256 token. */
Secret *jwt_sign_claims(EVP_PKEY *key, const json_t *claims, GError **error);

/* A GitHub App's, which holds from a minute before `now_s` until nine minutes after. */
Secret *jwt_sign(EVP_PKEY *key, const char *issuer, int64_t now_s, GError **error);
