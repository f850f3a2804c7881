#include "bot/store/encryption.h"

#include <errno.h>
#include <fcntl.h>
#include <openssl/err.h>
#include <openssl/evp.h>
#include <openssl/sha.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/fd.h"
#include "base/json.h"
#include "base/lock.h"
#include "base/text.h"
#include "bot/store/internal.h"

enum { KEY_BYTES = 32, KEY_DIGITS = 2 * KEY_BYTES, MAX_KEY_FILE = 65536, TAG_BYTES = 16, PADDING = 32 };

G_DEFINE_AUTOPTR_CLEANUP_FUNC(EVP_CIPHER, EVP_CIPHER_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(EVP_CIPHER_CTX, EVP_CIPHER_CTX_free)

char *store_key_path(const char *state_dir, const json_t *environment)
{
    const char *given = json_get_text(environment, STORE_KEY_VARIABLE, "");
    return *given ? g_strdup(given) : g_build_filename(state_dir, STORE_KEY_NAME, NULL);
}

static bool parse_keys(GPtrArray *keys, const char *text, GError **error)
{
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (size_t i = 0; lines[i]; i++) {
        const char *line = g_strstrip(lines[i]);
        if (!*line)
            continue;
        if (strlen(line) != KEY_DIGITS || strspn(line, "0123456789abcdefABCDEF") != KEY_DIGITS)
            return fail(error, ERROR_INVALID, "line %zu is not %d hexadecimal digits", i + 1, KEY_DIGITS);
        g_ptr_array_add(keys, g_ascii_strdown(line, -1));
    }
    return keys->len > 0 || fail(error, ERROR_INVALID, "it is empty");
}

static bool read_keys(StoreKey *key, GError **error)
{
    g_autoptr(GError) cause = NULL;
    g_autoptr(GPtrArray) keys = g_ptr_array_new_with_free_func((GDestroyNotify)secret_free);
    g_autoptr(GBytes) content = file_read(key->path, MAX_KEY_FILE, &cause);
    g_autoptr(Secret) text = content ? text_from_saved_file(content, &cause) : NULL;
    if (!text || !parse_keys(keys, text, &cause))
        return fail(error, ERROR_WRONG_STORE_KEY,
                    "the store key %s cannot be used: %s" NEXT_STEP
                    "Put the right file there. If it is lost, see \"The store key\" in docs/operations.md.",
                    key->path, cause->message);
    key->keys = g_steal_pointer(&keys);
    return true;
}

bool store_load_key(Store *store, const char *path, GError **error)
{
    store->key.path = g_strdup(path);
    return (access(path, F_OK) < 0 && errno == ENOENT) || read_keys(&store->key, error);
}

/* A link never replaces a file, so a key that has appeared meanwhile is the one that is used. */
static bool write_new_key(const char *path, GError **error)
{
    g_autoptr(Secret) digits = text_random_hex(KEY_BYTES);
    g_autoptr(Secret) line = g_strconcat(digits, "\n", NULL);
    g_autofree char *folder = g_path_get_dirname(path);
    g_auto(NewFile) file = {.fd = -1};
    if (!new_file_open(&file, path, 0600, error) || !fd_write_all(file.fd, line, strlen(line), error))
        return false;
    auto_fd int folder_fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fsync(file.fd) < 0 || (link(file.temporary, path) < 0 && errno != EEXIST) || fsync(folder_fd) < 0)
        return fail_errno(error, errno, "writing %s", path);
    return true;
}

static bool make_key(Store *store, GError **error)
{
    StoreKey *key = &store->key;
    if (key->path)
        return (write_new_key(key->path, error) || fail_prefix(error, "making the store key")) && read_keys(key, error);
    if (store->readers)
        return fail(error, ERROR_FAILED, "the store was opened without its key");
    key->keys = g_ptr_array_new_with_free_func((GDestroyNotify)secret_free);
    g_ptr_array_add(key->keys, text_random_hex(KEY_BYTES));
    return true;
}

/* Writes `tag` when it encrypts, and checks it when it decrypts. */
static bool run_cipher(const char *key, const char *name, bool encrypts, guchar *tag, const guchar *in, size_t size,
                       guchar *out)
{
    guchar material[SHA512_DIGEST_LENGTH];
    g_autoptr(EVP_CIPHER) cipher = EVP_CIPHER_fetch(NULL, "AES-256-SIV", NULL);
    g_autoptr(EVP_CIPHER_CTX) context = EVP_CIPHER_CTX_new();
    int length = 0;
    bool done = cipher && context && SHA512((const guchar *)key, KEY_DIGITS, material) &&
                EVP_CipherInit_ex2(context, cipher, material, NULL, encrypts, NULL) > 0 &&
                (encrypts || EVP_CIPHER_CTX_ctrl(context, EVP_CTRL_AEAD_SET_TAG, TAG_BYTES, tag) > 0) &&
                EVP_CipherUpdate(context, NULL, &length, (const guchar *)name, (int)strlen(name)) > 0 &&
                EVP_CipherUpdate(context, out, &length, in, (int)size) > 0 &&
                EVP_CipherFinal_ex(context, out + length, &length) > 0 &&
                (!encrypts || EVP_CIPHER_CTX_ctrl(context, EVP_CTRL_AEAD_GET_TAG, TAG_BYTES, tag) > 0);
    explicit_bzero(material, sizeof material);
    return done;
}

char *store_encrypt(Store *store, const char *name, const char *value, GError **error)
{
    HOLD(&store->key.lock);
    if (!store->key.keys)
        make_key(store, error);
    if (!store->key.keys)
        return NULL;
    /* Padding with NULs hides a password's length. */
    size_t size = (strlen(value) / PADDING + 1) * PADDING;
    g_autoptr(Secret) padded = g_malloc0(size);
    g_strlcpy(padded, value, size);
    g_autofree guchar *bytes = g_malloc(TAG_BYTES + size);
    if (!run_cipher(store->key.keys->pdata[0], name, true, bytes, (guchar *)padded, size, bytes + TAG_BYTES))
        return or_null(fail(error, ERROR_FAILED, "OpenSSL could not encrypt %s with AES-256-SIV", name));
    return g_base64_encode(bytes, TAG_BYTES + size);
}

Secret *store_decrypt(Store *store, const char *name, const char *encrypted, GError **error)
{
    size_t size = 0;
    g_autofree guchar *bytes = g_base64_decode(encrypted, &size);
    HOLD(&store->key.lock);
    const GPtrArray *keys = store->key.keys;
    for (guint i = 0; keys && size > TAG_BYTES && i < keys->len; i++) {
        g_autoptr(Secret) value = g_malloc0(size);
        if (run_cipher(keys->pdata[i], name, false, bytes, bytes + TAG_BYTES, size - TAG_BYTES, (guchar *)value))
            return g_steal_pointer(&value);
    }
    /* Whoever uses OpenSSL next on this thread would take these failures for its own. */
    ERR_clear_error();
    return or_null(store_fail_locked(store, name, error));
}

bool store_fail_locked(Store *store, const char *names, GError **error)
{
    const char *path = store->key.path ?: "in memory";
    return fail(error, ERROR_WRONG_STORE_KEY, "the store key %s %s %s", path,
                access(path, F_OK) == 0 ? "is not the one that encrypted" : "is missing, and is needed for", names);
}
