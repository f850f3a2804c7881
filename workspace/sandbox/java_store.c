#include "workspace/sandbox/java_store.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <string.h>

#define MAGIC 0xfeedfeed
/* The digest begins with the password in UTF-16, and then these fixed words. */
#define DIGEST_START "\0c\0h\0a\0n\0g\0e\0i\0tMighty Aphrodite"

enum { VERSION = 2, TRUSTED_CERTIFICATE = 2, SHA1_BYTES = 20 };

static void add_number(GString *store, guint64 number, int bytes)
{
    while (bytes--)
        g_string_append_c(store, (char)(number >> (8 * bytes)));
}

static void add_text(GString *store, const char *text)
{
    add_number(store, strlen(text), 2);
    g_string_append(store, text);
}

static void add_entry(GString *store, unsigned index, const unsigned char *der, long size)
{
    g_autofree char *alias = g_strdup_printf("authority-%u", index);
    add_number(store, TRUSTED_CERTIFICATE, 4);
    add_text(store, alias);
    add_number(store, 0, 8); /* its date */
    add_text(store, "X.509");
    add_number(store, (guint64)size, 4);
    g_string_append_len(store, (const char *)der, size);
}

static unsigned add_entries(GString *entries, const char *pem)
{
    BIO *input = BIO_new_mem_buf(pem, -1);
    unsigned count = 0;
    unsigned char *der;
    for (long size; PEM_bytes_read_bio(&der, &size, NULL, PEM_STRING_X509, input, NULL, NULL); OPENSSL_free(der))
        add_entry(entries, count++, der, size);
    BIO_free(input);
    ERR_clear_error();
    return count;
}

GString *java_store_from_pem(const char *pem)
{
    g_autoptr(GString) entries = g_string_new(NULL);
    GString *store = g_string_new(NULL);
    add_number(store, MAGIC, 4);
    add_number(store, VERSION, 4);
    add_number(store, add_entries(entries, pem), 4);
    g_string_append_len(store, entries->str, (gssize)entries->len);

    g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA1);
    g_checksum_update(sum, (const guchar *)DIGEST_START, sizeof DIGEST_START - 1);
    g_checksum_update(sum, (const guchar *)store->str, (gssize)store->len);
    guint8 digest[SHA1_BYTES];
    g_checksum_get_digest(sum, digest, &(gsize){sizeof digest});
    return g_string_append_len(store, (const char *)digest, sizeof digest);
}
