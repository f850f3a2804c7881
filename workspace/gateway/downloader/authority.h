/* The certificate authority that a host's workspaces trust, and the certificates that it issues. */
#pragma once
#include <openssl/x509.h>

#include "base/error.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(X509, X509_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(EVP_PKEY, EVP_PKEY_free)

typedef struct {
    EVP_PKEY *key;
    X509 *certificate;
} Authority;

void authority_clear(Authority *authority);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Authority, authority_clear)

/* Makes a new one. Returns a sealed file in memory, for authority_read, or -1. `*certificate` is PEM; g_free it. */
int authority_make(char **certificate, GError **error);
G_GNUC_WARN_UNUSED_RESULT bool authority_read(int fd, Authority *out, GError **error);

EVP_PKEY *authority_new_key(GError **error);

/* A server's certificate for `host`, whose key is `key`. */
X509 *authority_issue(const Authority *authority, const char *host, EVP_PKEY *key, GError **error);

/* Sets the error from OpenSSL's last one. */
bool fail_openssl(GError **error, const char *doing);
