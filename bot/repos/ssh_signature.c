#include "bot/repos/ssh_signature.h"

#include <openssl/err.h>
#include <openssl/evp.h>
#include <string.h>

#include "base/error.h"

#define ALGORITHM "ssh-ed25519"
#define MAGIC "SSHSIG"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(EVP_PKEY, EVP_PKEY_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(EVP_MD_CTX, EVP_MD_CTX_free)

enum { SIGNATURE_BYTES = 64, HASH_BYTES = 64, LINE_LENGTH = 70 };

static void append_number(GString *out, size_t number)
{
    guint32 big_endian = GUINT32_TO_BE((guint32)number);
    g_string_append_len(out, (const char *)&big_endian, sizeof big_endian);
}

static void append_bytes(GString *out, const void *data, size_t size)
{
    append_number(out, size);
    g_string_append_len(out, data, (gssize)size);
}

static void append_text(GString *out, const char *text)
{
    append_bytes(out, text, strlen(text));
}

/* The form of both a public key and a signature. */
static GString *typed_blob(const unsigned char *data, size_t size)
{
    GString *blob = g_string_new(NULL);
    append_text(blob, ALGORITHM);
    append_bytes(blob, data, size);
    return blob;
}

/* The namespace, a reserved field and the hash, which the signed data and the signature both name. */
static void append_scope(GString *out)
{
    append_text(out, "git");
    append_text(out, "");
    append_text(out, "sha512");
}

static bool fail_key(GError **error)
{
    ERR_clear_error();
    return fail(error, ERROR_FAILED,
                "the signing key cannot be used" NEXT_STEP "An admin can run `thimble signing-key --replace`.");
}

static EVP_PKEY *read_key(const char *private_key, GString **public_blob, GError **error)
{
    unsigned char raw[SSH_KEY_BYTES];
    size_t size = 0;
    bool is_key = OPENSSL_hexstr2buf_ex(raw, sizeof raw, &size, private_key, '\0') == 1;
    g_autoptr(EVP_PKEY) key = is_key ? EVP_PKEY_new_raw_private_key(EVP_PKEY_ED25519, NULL, raw, size) : NULL;
    explicit_bzero(raw, sizeof raw);
    if (!key || EVP_PKEY_get_raw_public_key(key, raw, &size) != 1)
        return or_null(fail_key(error));
    *public_blob = typed_blob(raw, size);
    return g_steal_pointer(&key);
}

char *ssh_public_key(const char *private_key, GError **error)
{
    g_autoptr(GString) blob = NULL;
    g_autoptr(EVP_PKEY) key = read_key(private_key, &blob, error);
    g_autofree char *encoded = key ? g_base64_encode((const guchar *)blob->str, blob->len) : NULL;
    return key ? g_strconcat(ALGORITHM " ", encoded, NULL) : NULL;
}

static GString *sign_hash_of(EVP_PKEY *key, GBytes *commit, GError **error)
{
    unsigned char hash[HASH_BYTES], signature[SIGNATURE_BYTES];
    if (EVP_Digest(g_bytes_get_data(commit, NULL), g_bytes_get_size(commit), hash, NULL, EVP_sha512(), NULL) != 1)
        return or_null(fail_key(error));
    g_autoptr(GString) data = g_string_new(MAGIC);
    append_scope(data);
    append_bytes(data, hash, sizeof hash);
    size_t size = sizeof signature;
    g_autoptr(EVP_MD_CTX) context = EVP_MD_CTX_new();
    if (!context || EVP_DigestSignInit(context, NULL, NULL, NULL, key) != 1 ||
        EVP_DigestSign(context, signature, &size, (const unsigned char *)data->str, data->len) != 1)
        return or_null(fail_key(error));
    return typed_blob(signature, size);
}

static char *armour(const GString *blob)
{
    g_autofree char *encoded = g_base64_encode((const guchar *)blob->str, blob->len);
    GString *text = g_string_new("-----BEGIN SSH SIGNATURE-----\n");
    for (size_t at = 0, length = strlen(encoded); at < length; at += LINE_LENGTH)
        g_string_append_printf(text, "%.*s\n", LINE_LENGTH, encoded + at);
    return g_string_free(g_string_append(text, "-----END SSH SIGNATURE-----"), FALSE);
}

char *ssh_sign_commit(const char *private_key, GBytes *commit, GError **error)
{
    g_autoptr(GString) public_blob = NULL;
    g_autoptr(EVP_PKEY) key = read_key(private_key, &public_blob, error);
    g_autoptr(GString) signature = key ? sign_hash_of(key, commit, error) : NULL;
    if (!signature)
        return NULL;
    g_autoptr(GString) whole = g_string_new(MAGIC);
    append_number(whole, 1);
    append_bytes(whole, public_blob->str, public_blob->len);
    append_scope(whole);
    append_bytes(whole, signature->str, signature->len);
    return armour(whole);
}

bool commit_has_committer(GBytes *commit, const char *email)
{
    g_autofree char *address = g_regex_escape_string(email, -1);
    g_autofree char *pattern = g_strconcat("\\Atree [0-9a-f]{40}\\n(?:parent [0-9a-f]{40}\\n)*+author [^\\n\\0]*+\\n"
                                           "committer [^<>\\n\\0]*+<",
                                           address,
                                           "> [0-9]+ [+-][0-9]{4}\\n"
                                           "(?:(?:encoding|mergetag|) [^\\n\\0]*+\\n)*+\\n",
                                           NULL);
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_RAW, 0, NULL);
    size_t size = 0;
    const char *text = g_bytes_get_data(commit, &size);
    return regex && size > 0 && g_regex_match_full(regex, text, (gssize)size, 0, 0, NULL, NULL);
}
