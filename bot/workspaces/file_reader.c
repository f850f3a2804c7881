#include "bot/workspaces/file_reader.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "base/error.h"
#include "base/fd.h"
#include "base/mask.h"
#include "base/text.h"
#include "bot/store/files.h"
#include "bot/workspaces/guest.h"

/* Each reading thread holds a piece or two, and each piece from a sandbox is a round trip. */
enum { HEAD_BYTES = 32 << 10, PIECE_BYTES = 192 << 10 };

struct FileReader {
    int fd; /* -1 for a file in a sandbox */
    Workspaces *workspaces;
    WorkspaceRef sandbox;
    char *path;
    size_t limit;
    Wait wait;

    GBytes *head;
    size_t size, offset;
    bool head_given, ended;
    GByteArray *kept; /* optional: the bytes before `offset` */
    uLong checksum;   /* of the bytes before `offset` */
};

static uLong add_to_checksum(uLong checksum, GBytes *piece)
{
    return crc32_z(checksum, g_bytes_get_data(piece, NULL) ?: "", g_bytes_get_size(piece));
}

static int64_t digest_of(size_t size, uLong checksum)
{
    return (int64_t)((uint64_t)size << 32 | checksum);
}

int64_t content_digest(GBytes *content)
{
    return digest_of(g_bytes_get_size(content), add_to_checksum(0, content));
}

static GBytes *read_local(const FileReader *reader, size_t length, int64_t *size, GError **error)
{
    g_autofree char *data = g_malloc(length);
    struct stat status;
    ssize_t count = fstat(reader->fd, &status) < 0 ? -1 : pread(reader->fd, data, length, (off_t)reader->offset);
    if (count < 0)
        return or_null(fail_errno(error, errno, "reading %s", reader->path));
    *size = status.st_size;
    return wait_check(reader->wait, error) ? g_bytes_new_take(g_steal_pointer(&data), (size_t)count) : NULL;
}

static GBytes *read_piece(FileReader *reader, size_t length, GError **error)
{
    int64_t size = 0;
    g_autoptr(GBytes) piece = reader->fd >= 0
                                  ? read_local(reader, length, &size, error)
                                  : guest_read_range(reader->workspaces, &reader->sandbox, reader->path,
                                                     (int64_t)reader->offset, length, &size, reader->wait, error);
    if (!piece)
        return NULL;
    reader->checksum = add_to_checksum(reader->checksum, piece);
    if (reader->kept)
        g_byte_array_append(reader->kept, g_bytes_get_data(piece, NULL), (guint)g_bytes_get_size(piece));
    reader->offset += g_bytes_get_size(piece);
    reader->ended = g_bytes_get_size(piece) < length;
    /* A file may grow while it is read, and those in /proc do not know their size. */
    reader->size = MAX((size_t)size, reader->offset);
    if (reader->size <= reader->limit)
        return g_steal_pointer(&piece);
    g_autofree char *most = text_size(reader->limit);
    return or_null(fail(error, ERROR_TOO_LARGE, "%s is larger than %s", reader->path, most));
}

static FileReader *start(FileReader fields, const char *path, GError **error)
{
    g_autoptr(FileReader) reader = g_memdup2(&fields, sizeof fields);
    reader->path = g_strdup(path);
    reader->head = read_piece(reader, HEAD_BYTES, error);
    return reader->head ? g_steal_pointer(&reader) : NULL;
}

FileReader *file_reader_open(Workspaces *workspaces, const WorkspaceRef *sandbox, const char *path, size_t limit,
                             Wait wait, GError **error)
{
    FileReader fields = {.fd = -1, .workspaces = workspaces, .sandbox = *sandbox, .limit = limit, .wait = wait};
    return start(fields, path, error);
}

FileReader *file_reader_take_fd(int fd, const char *name, size_t limit, Wait wait, GError **error)
{
    return fd < 0 ? NULL : start((FileReader){.fd = fd, .limit = limit, .wait = wait}, name, error);
}

void file_reader_free(FileReader *reader)
{
    if (!reader)
        return;
    fd_close(&reader->fd);
    g_free(reader->path);
    g_bytes_unref(reader->head);
    g_clear_pointer(&reader->kept, g_byte_array_unref);
    g_free(reader);
}

GBytes *file_reader_head(const FileReader *reader)
{
    return reader->head;
}

size_t file_reader_size(const FileReader *reader)
{
    return reader->size;
}

GBytes *file_reader_next(FileReader *reader, GError **error)
{
    if (reader->head_given)
        return reader->ended ? g_bytes_new(NULL, 0) : read_piece(reader, PIECE_BYTES, error);
    reader->head_given = true;
    return g_bytes_ref(reader->head);
}

bool file_reader_digest(FileReader *reader, int64_t *digest, GError **error)
{
    while (!reader->ended) {
        g_autoptr(GBytes) piece = read_piece(reader, PIECE_BYTES, error);
        if (!piece)
            return false;
    }
    *digest = digest_of(reader->offset, reader->checksum);
    return true;
}

void file_reader_keep(FileReader *reader, size_t limit)
{
    if (reader->size <= limit)
        reader->kept = g_bytes_unref_to_array(g_bytes_ref(reader->head));
}

GBytes *file_reader_kept(FileReader *reader)
{
    bool is_whole = reader->kept && file_reader_digest(reader, &(int64_t){0}, NULL);
    return is_whole ? g_byte_array_free_to_bytes(g_steal_pointer(&reader->kept)) : NULL;
}

/* `mask` is optional. */
static int copy(FileReader *reader, Store *store, Mask *mask, GError **error)
{
    auto_fd int fd = files_open_temporary(store, error);
    if (fd < 0)
        return -1;
    g_autoptr(GString) masked = g_string_new(NULL);
    for (size_t size = 1; size > 0;) {
        g_autoptr(GBytes) piece = file_reader_next(reader, error);
        if (!piece)
            return -1;
        const char *data = g_bytes_get_data(piece, &size);
        if (mask)
            mask_feed(mask, data ?: "", size, size == 0, g_string_truncate(masked, 0));
        if (!fd_write_all(fd, mask ? masked->str : data, mask ? masked->len : size, error))
            return -1;
    }
    return fd_steal(&fd);
}

int file_reader_copy(FileReader *reader, Store *store, GError **error)
{
    return copy(reader, store, NULL, error);
}

json_t *file_reader_store(FileReader *reader, Store *store, const char *name, const json_t *env, GError **error)
{
    g_autoptr(Mask) mask = content_is_binary(reader->head) ? NULL : mask_new(env);
    auto_fd int fd = copy(reader, store, mask, error);
    return fd < 0 ? NULL : files_add_fd(store, name, fd, error);
}
