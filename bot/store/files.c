#include "bot/store/files.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/fd.h"
#include "base/json.h"
#include "base/lock.h"
#include "base/text.h"
#include "bot/store/internal.h"

enum { MAX_NAME = 180, MAX_EXTENSION = 16, PIECE_BYTES = 64 << 10 };

static const struct {
    const char *type, *magic;
    size_t offset;
} signatures[] = {
    {"image/png", "\x89PNG\r\n\x1a\n", 0},
    {"image/jpeg", "\xff\xd8\xff", 0},
    {"image/gif", "GIF87a", 0},
    {"image/gif", "GIF89a", 0},
    {"image/webp", "WEBPVP8", 8},
    {"video/mp4", "ftypisom", 4},
    {"video/mp4", "ftypmp42", 4},
    {"application/pdf", "%PDF-", 0},
    {"application/zip", "PK\x03\x04", 0},
};

static const char *type_by_signature(const char *data, size_t size)
{
    for (size_t i = 0; i < G_N_ELEMENTS(signatures); i++) {
        size_t length = strlen(signatures[i].magic);
        if (size >= signatures[i].offset + length &&
            memcmp(data + signatures[i].offset, signatures[i].magic, length) == 0)
            return signatures[i].type;
    }
    return NULL;
}

static const char *type_without_signature(bool is_utf8)
{
    return is_utf8 ? "text/plain" : "application/octet-stream";
}

const char *files_media_type(GBytes *content)
{
    size_t size = 0;
    const char *data = g_bytes_get_data(content, &size);
    return type_by_signature(data, size) ?: type_without_signature(size == 0 || g_utf8_validate_len(data, size, NULL));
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

/* A file on its way into the store. */
typedef struct {
    GBytes *content; /* or NULL, and then it is in `fd` */
    int fd;
    size_t size;
    const char *id, *type;
} AddedFile;

static bool write_added(const AddedFile *file, const char *path, GError **error)
{
    if (file->content)
        return file_write(path, g_bytes_get_data(file->content, NULL), file->size, 0600, error);
    g_auto(NewFile) copy = {.fd = -1};
    if (!new_file_open(&copy, path, 0600, error))
        return false;
    for (off_t done = 0; (size_t)done < file->size;) {
        ssize_t count = sendfile(copy.fd, file->fd, &done, file->size - (size_t)done);
        if (count <= 0)
            return fail_errno(error, count < 0 ? errno : EIO, "copying it");
    }
    return new_file_commit(&copy, error);
}

static json_t *keep(Store *store, const char *name, const AddedFile *file, GError **error)
{
    g_autofree char *safe = safe_name(name);
    if (file->size > FILES_MAX_BYTES)
        return or_null(fail(error, ERROR_TOO_LARGE, "%s is larger than %d MiB", safe, FILES_MAX_BYTES >> 20));
    g_autofree char *folder = files_folder(store);
    g_autofree char *path = g_build_filename(folder, file->id, NULL);
    mkdir(folder, 0700);
    if (!renew(store, path) && !write_added(file, path, error))
        return or_null(fail_prefix(error, "keeping %s", safe));
    return json_pack("{s:s, s:s, s:I, s:s}", "id", file->id, "name", safe, "size", (json_int_t)file->size, "type",
                     file->type);
}

json_t *files_add(Store *store, const char *name, GBytes *content, GError **error)
{
    g_autofree char *id = g_compute_checksum_for_bytes(G_CHECKSUM_SHA256, content);
    AddedFile file = {
        .content = content, .size = g_bytes_get_size(content), .id = id, .type = files_media_type(content)};
    return keep(store, name, &file, error);
}

json_t *files_add_fd(Store *store, const char *name, int fd, GError **error)
{
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
    g_autofree char *piece = g_malloc(PIECE_BYTES);
    AddedFile file = {.fd = fd};
    bool is_utf8 = true;
    for (ssize_t count; (count = pread(fd, piece, PIECE_BYTES, (off_t)file.size));) {
        if (count < 0)
            return or_null(fail_errno(error, errno, "reading a file for the store"));
        size_t length = count == PIECE_BYTES ? text_complete_length(piece, PIECE_BYTES) : (size_t)count;
        if (file.size == 0)
            file.type = type_by_signature(piece, length);
        is_utf8 = is_utf8 && g_utf8_validate_len(piece, length, NULL);
        g_checksum_update(checksum, (const guchar *)piece, (gssize)length);
        file.size += length;
    }
    file.id = g_checksum_get_string(checksum);
    file.type = file.type ?: type_without_signature(is_utf8);
    return keep(store, name, &file, error);
}

int files_open(Store *store, const char *id, GError **error)
{
    g_autofree char *folder = files_folder(store);
    g_autofree char *path = g_build_filename(folder, id, NULL);
    bool is_id = strlen(id) == FILE_ID_LENGTH && strspn(id, "0123456789abcdef") == FILE_ID_LENGTH;
    int fd = is_id ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (!is_id || (fd < 0 && errno == ENOENT))
        fail(error, ERROR_NOT_FOUND, "no stored file has the id '%.64s'", id);
    else if (fd < 0)
        fail_errno(error, errno, "reading %s", path);
    return fd;
}

GBytes *files_read(Store *store, const char *id, GError **error)
{
    auto_fd int fd = files_open(store, id, error);
    return fd < 0 ? NULL : fd_read_all(fd, FILES_MAX_BYTES, error);
}

int files_open_temporary(Store *store, GError **error)
{
    g_autofree char *path = g_build_filename(store->folder, ".temporary-XXXXXX", NULL);
    int fd = g_mkstemp_full(path, O_RDWR | O_CLOEXEC, 0600);
    if (fd < 0)
        fail_errno(error, errno, "making a temporary file in %s", store->folder);
    else
        unlink(path);
    return fd;
}
