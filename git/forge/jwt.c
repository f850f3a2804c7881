#include "git/forge/jwt.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <string.h>

#include "base/error.h"
#include "base/json.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(BIO, BIO_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(EVP_MD_CTX, EVP_MD_CTX_free)

enum { BACKDATE_S = 60, LIFE_S = 9 * 60, MAX_PEM = 64 << 10 };

static Secret *unescape_line_breaks(const char *pem)
{
    Secret *text = g_strndup(pem, MAX_PEM);
    char *out = text;
    for (const char *in = text; *in; in++) {
        bool escaped = in[0] == '\\' && in[1] == 'n';
        *out++ = (char)(escaped ? '\n' : *in);
        in += escaped;
    }
    explicit_bzero(out, strlen(out));
    return text;
}

EVP_PKEY *jwt_read_key(const char *pem, GError **error)
{
    g_autoptr(Secret) text = unescape_line_breaks(pem);
    g_autoptr(BIO) source = BIO_new_mem_buf(text, -1);
    /* With a password given, OpenSSL does not prompt on the terminal for an encrypted key's. */
    char no_password[] = "";
    EVP_PKEY *key = source ? PEM_read_bio_PrivateKey(source, NULL, NULL, no_password) : NULL;
    ERR_clear_error();
    if (key && EVP_PKEY_is_a(key, "RSA"))
        return key;
    EVP_PKEY_free(key);
    return or_null(fail(error, ERROR_BAD_CREDENTIALS,
                        "THIMBLE_GITHUB_KEY_FILE does not hold an unencrypted RSA private key in PEM" NEXT_STEP
                        "Use the .pem file that \"Generate a private key\" on the App's page gives."));
}

static char *base64url(const void *data, size_t size)
{
    char *text = g_base64_encode(data, size);
    text[strcspn(text, "=")] = '\0';
    return g_strdelimit(g_strdelimit(text, "+", '-'), "/", '_');
}

static char *encode_unsigned(const json_t *claims)
{
    static const char header[] = "{\"alg\":\"RS256\",\"typ\":\"JWT\"}";
    g_autofree char *claims_text = json_format(claims);
    g_autofree char *first = base64url(header, strlen(header));
    g_autofree char *second = base64url(claims_text, strlen(claims_text));
    return g_strconcat(first, ".", second, NULL);
}

Secret *jwt_sign_claims(EVP_PKEY *key, const json_t *claims, GError **error)
{
    g_autofree char *message = encode_unsigned(claims);
    size_t size = (size_t)EVP_PKEY_get_size(key);
    g_autofree unsigned char *signature = g_malloc(size);
    g_autoptr(EVP_MD_CTX) context = EVP_MD_CTX_new();
    if (!context || EVP_DigestSignInit(context, NULL, EVP_sha256(), NULL, key) != 1 ||
        EVP_DigestSign(context, signature, &size, (const unsigned char *)message, strlen(message)) != 1) {
        ERR_clear_error();
        return or_null(fail(error, ERROR_BAD_CREDENTIALS, "the private key cannot sign"));
    }
    g_autoptr(Secret) encoded = base64url(signature, size);
    return g_strconcat(message, ".", encoded, NULL);
}

Secret *jwt_sign(EVP_PKEY *key, const char *issuer, int64_t now_s, GError **error)
{
    json_auto_t *claims = json_pack("{s:I, s:I, s:o}", "iat", (json_int_t)(now_s - BACKDATE_S), "exp",
                                    (json_int_t)(now_s + LIFE_S), "iss", json_text(issuer));
    return jwt_sign_claims(key, claims, error);
}
