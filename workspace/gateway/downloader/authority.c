#include "workspace/gateway/downloader/authority.h"

#include <errno.h>
#include <fcntl.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/rand.h>
#include <openssl/x509v3.h>
#include <sys/mman.h>

#include "base/fd.h"
#include "base/text.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(BIO, BIO_free)

enum { BACKDATED_DAYS = 30, AUTHORITY_DAYS = 3650, SERVER_DAYS = 300, MAX_PEM = 8192 };

typedef struct {
    int nid;
    const char *value;
} Extension;

/* Strict verifiers, such as Python's, require each of these. Both tables end with {0}. */
static const Extension authority_extensions[] = {
    {NID_basic_constraints, "critical,CA:TRUE,pathlen:0"},
    {NID_key_usage, "critical,keyCertSign,cRLSign"},
    {NID_subject_key_identifier, "hash"},
    {0},
};

static const Extension server_extensions[] = {
    {NID_basic_constraints, "critical,CA:FALSE"},
    {NID_key_usage, "critical,digitalSignature"},
    {NID_ext_key_usage, "serverAuth"},
    {NID_subject_key_identifier, "hash"},
    {NID_authority_key_identifier, "keyid:always"},
    {0},
};

bool fail_openssl(GError **error, const char *doing)
{
    const char *reason = ERR_reason_error_string(ERR_peek_last_error());
    ERR_clear_error();
    return fail(error, ERROR_FAILED, "%s: %s", doing, reason ? reason : "OpenSSL gave no reason");
}

void authority_clear(Authority *authority)
{
    g_clear_pointer(&authority->key, EVP_PKEY_free);
    g_clear_pointer(&authority->certificate, X509_free);
}

EVP_PKEY *authority_new_key(GError **error)
{
    return EVP_PKEY_Q_keygen(NULL, NULL, "EC", "P-256") ?: or_null(fail_openssl(error, "making a key"));
}

static X509 *begin_certificate(const char *name, EVP_PKEY *key, int days)
{
    g_autoptr(X509) certificate = X509_new();
    uint64_t serial = 0;
    bool ok = certificate && X509_set_version(certificate, X509_VERSION_3) &&
              RAND_bytes((uint8_t *)&serial, sizeof serial) == 1 &&
              ASN1_INTEGER_set_uint64(X509_get_serialNumber(certificate), serial | 1) &&
              X509_time_adj_ex(X509_getm_notBefore(certificate), -BACKDATED_DAYS, 0, NULL) &&
              X509_time_adj_ex(X509_getm_notAfter(certificate), days, 0, NULL) &&
              X509_NAME_add_entry_by_NID(X509_get_subject_name(certificate), NID_commonName, MBSTRING_ASC,
                                         (const uint8_t *)name, (int)MIN(strlen(name), ub_common_name), -1, 0) &&
              X509_set_pubkey(certificate, key);
    return ok ? g_steal_pointer(&certificate) : NULL;
}

static bool add_extensions(X509 *certificate, X509 *issuer, const Extension *extensions)
{
    X509V3_CTX context = {0};
    X509V3_set_ctx(&context, issuer, certificate, NULL, NULL, 0);
    bool ok = true;
    for (; ok && extensions->value; extensions++) {
        X509_EXTENSION *extension = X509V3_EXT_conf_nid(NULL, &context, extensions->nid, extensions->value);
        ok = extension && X509_add_ext(certificate, extension, -1);
        X509_EXTENSION_free(extension);
    }
    return ok;
}

static bool sign(X509 *certificate, const Authority *issuer, const Extension *extensions)
{
    return X509_set_issuer_name(certificate, X509_get_subject_name(issuer->certificate)) &&
           add_extensions(certificate, issuer->certificate, extensions) &&
           X509_sign(certificate, issuer->key, EVP_sha256()) > 0;
}

X509 *authority_issue(const Authority *authority, const char *host, EVP_PKEY *key, GError **error)
{
    g_autoptr(X509) certificate = begin_certificate(host, key, SERVER_DAYS);
    g_autofree char *name = g_strconcat("DNS:", host, NULL);
    if (!certificate ||
        !add_extensions(certificate, authority->certificate, (Extension[]){{NID_subject_alt_name, name}, {0}}) ||
        !sign(certificate, authority, server_extensions))
        return or_null(fail_openssl(error, "issuing a certificate"));
    return g_steal_pointer(&certificate);
}

static int seal_in_memory(const char *data, size_t size, GError **error)
{
    auto_fd int fd = memfd_create("authority", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (fd >= 0 && !fd_write_all(fd, data, size, error))
        return -1;
    if (fd >= 0 && fcntl(fd, F_ADD_SEALS, F_SEAL_WRITE | F_SEAL_GROW | F_SEAL_SHRINK | F_SEAL_SEAL) == 0)
        return fd_steal(&fd);
    fail_errno(error, errno, "keeping the authority's key");
    return -1;
}

int authority_make(char **certificate, GError **error)
{
    g_auto(Authority) made = {.key = authority_new_key(error)};
    if (!made.key)
        return -1;
    /* Verifiers find an issuer by its name, so no two hosts' authorities share one. */
    g_autofree char *id = text_random_hex(6);
    g_autofree char *name = g_strconcat("Thimble gateway ", id, NULL);
    made.certificate = begin_certificate(name, made.key, AUTHORITY_DAYS);
    g_autoptr(BIO) pem = BIO_new(BIO_s_secmem());
    bool ok = made.certificate && pem && sign(made.certificate, &made, authority_extensions) &&
              PEM_write_bio_X509(pem, made.certificate);
    size_t public_size = ok ? BIO_ctrl_pending(pem) : 0;
    if (!ok || !PEM_write_bio_PrivateKey(pem, made.key, NULL, NULL, 0, NULL, NULL)) {
        fail_openssl(error, "making the gateway's authority");
        return -1;
    }
    char *text = NULL;
    size_t size = (size_t)BIO_get_mem_data(pem, &text);
    *certificate = g_strndup(text, public_size);
    return seal_in_memory(text, size, error);
}

bool authority_read(int fd, Authority *out, GError **error)
{
    size_t size = 0;
    g_autoptr(GBytes) text = fd_read_head(fd, MAX_PEM, &size, error);
    if (!text)
        return false;
    g_autoptr(BIO) pem = BIO_new_mem_buf(g_bytes_get_data(text, NULL), (int)g_bytes_get_size(text));
    return (pem && (out->certificate = PEM_read_bio_X509(pem, NULL, NULL, NULL)) &&
            (out->key = PEM_read_bio_PrivateKey(pem, NULL, NULL, NULL))) ||
           fail_openssl(error, "reading the gateway's authority");
}
