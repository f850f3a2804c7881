#include "bot/store/files.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "base/error.h"
#include "base/fd.h"
#include "base/json.h"
#include "base/lock.h"
#include "base/text.h"
#include "bot/store/internal.h"

enum { MAX_NAME = 180, MAX_EXTENSION = 16 };

static const struct {
    const char *type, *magic;
    size_t offset;
} signatures[] = {
    {"image/png", "\x89PNG\r\n\x1a\n", 0},
    {"image/jpeg", "\xff\xd8\xff", 0},
    {"image/gif", "GIF87a", 0},
    {"image/gif", "GIF89a", 0},
    {"image/webp", "WEBPVP8", 8},
    {"application/pdf", "%PDF-", 0},
    {"application/zip", "PK\x03\x04", 0},
};

const char *files_media_type(GBytes *content)
{
    size_t size = 0;
    const char *data = g_bytes_get_data(content, &size);
    for (size_t i = 0; i < G_N_ELEMENTS(signatures); i++) {
        size_t length = strlen(signatures[i].magic);
        if (size >= signatures[i].offset + length &&
            memcmp(data + signatures[i].offset, signatures[i].magic, length) == 0)
            return signatures[i].type;
    }
    return size == 0 || g_utf8_validate_len(data, size, NULL) ? "text/plain" : "application/octet-stream";
}

static char *safe_name(const char *given)
{
    g_autofree char *base = g_path_get_basename(text_is_empty(given) ? "file" : given);
    g_autofree char *name = text_one_line(g_strdelimit(base, "\\", '_'), G_MAXSIZE);
    if (name[strspn(name, "./")] == '\0')
        return g_strdup("file");
    if (strlen(name) <= MAX_NAME)
        return g_steal_pointer(&name);
    const char *extension = strrchr(name, '.');
    g_autofree char *stem = text_clip(name, MAX_NAME - MAX_EXTENSION);
    return g_strconcat(stem, extension && strlen(extension) <= MAX_EXTENSION ? extension : NULL, NULL);
}

static char *files_folder(Store *store)
{
    return g_build_filename(store->folder, FILES_FOLDER, NULL);
}

/* False if there is no such file. Its time tells files_sweep that a row may be about to name it. */
static bool renew(Store *store, const char *path)
{
    HOLD(&store->files_lock);
    return utimensat(AT_FDCWD, path, NULL, 0) == 0;
}

json_t *files_add(Store *store, const char *name, GBytes *content, GError **error)
{
    size_t size = 0;
    const void *data = g_bytes_get_data(content, &size);
    g_autofree char *safe = safe_name(name);
    if (size > FILES_MAX_BYTES)
        return or_null(fail(error, ERROR_TOO_LARGE, "%s is larger than %d MiB", safe, FILES_MAX_BYTES >> 20));
    g_autofree char *id = g_compute_checksum_for_bytes(G_CHECKSUM_SHA256, content);
    g_autofree char *folder = files_folder(store);
    g_autofree char *path = g_build_filename(folder, id, NULL);
    mkdir(folder, 0700);
    if (!renew(store, path) && !file_write(path, data, size, 0600, error))
        return or_null(fail_prefix(error, "keeping %s", safe));
    return json_pack("{s:s, s:s, s:I, s:s}", "id", id, "name", safe, "size", (json_int_t)size, "type",
                     files_media_type(content));
}

GBytes *files_read(Store *store, const char *id, GError **error)
{
    g_autofree char *folder = files_folder(store);
    g_autofree char *path = g_build_filename(folder, id, NULL);
    if (strlen(id) != FILE_ID_LENGTH || strspn(id, "0123456789abcdef") != FILE_ID_LENGTH ||
        !g_file_test(path, G_FILE_TEST_EXISTS))
        return or_null(fail(error, ERROR_NOT_FOUND, "no stored file has the id '%.64s'", id));
    return file_read(path, FILES_MAX_BYTES, error);
}
