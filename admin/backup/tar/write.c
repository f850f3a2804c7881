#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "admin/backup/archive.h"
#include "admin/backup/tar/tar.h"
#include "base/error.h"
#include "base/fd.h"

typedef struct archive Archive;
typedef struct archive_entry Entry;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Archive, archive_write_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Entry, archive_entry_free)

static bool fail_writing(Archive *archive, GError **error)
{
    if (archive_errno(archive) > 0)
        return fail_errno(error, archive_errno(archive), "writing the archive");
    return fail(error, ERROR_FAILED, "writing the archive: %s", archive_error_string(archive) ?: "no cause was given");
}

static bool write_header(Archive *archive, const char *name, mode_t mode, int64_t size, GError **error)
{
    g_autoptr(Entry) entry = archive_entry_new();
    archive_entry_set_pathname(entry, name);
    archive_entry_set_mode(entry, mode);
    archive_entry_set_size(entry, size);
    archive_entry_set_mtime(entry, time(NULL), 0);
    archive_entry_set_uid(entry, geteuid());
    archive_entry_set_gid(entry, getegid());
    return archive_write_header(archive, entry) == ARCHIVE_OK || fail_writing(archive, error);
}

static bool write_data(Archive *archive, const void *data, size_t size, GError **error)
{
    return archive_write_data(archive, data, size) == (la_ssize_t)size || fail_writing(archive, error);
}

/* Also adds the file's line to `sums`. */
static bool write_file(Archive *archive, int fd, const char *name, GString *sums, GError **error)
{
    struct stat status;
    if (fstat(fd, &status) < 0)
        return fail_errno(error, errno, "reading %s", name);
    if (!write_header(archive, name, S_IFREG | 0600, status.st_size, error))
        return false;
    g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA256);
    guchar chunk[65536];
    for (ssize_t count; (count = read(fd, chunk, sizeof chunk)) != 0;) {
        if (count < 0)
            return fail_errno(error, errno, "reading %s", name);
        if (!write_data(archive, chunk, (size_t)count, error))
            return false;
        g_checksum_update(sum, chunk, count);
    }
    g_string_append_printf(sums, "%s  %s\n", g_checksum_get_string(sum), name);
    return true;
}

static bool write_member(Archive *archive, const char *stage, const char *files_root, const char *name, GString *sums,
                         GError **error)
{
    if (g_str_has_suffix(name, "/"))
        return write_header(archive, name, S_IFDIR | 0700, 0, error);
    bool is_live = g_str_has_prefix(name, BACKUP_FILES "/");
    g_autofree char *path = g_build_filename(is_live ? files_root : stage, name, NULL);
    auto_fd int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return (is_live && errno == ENOENT) || fail_errno(error, errno, "reading %s", path);
    return write_file(archive, fd, name, sums, error);
}

bool tar_write(int fd, const char *stage, const char *files_root, const char *const *names, GError **error)
{
    g_autoptr(Archive) archive = archive_write_new();
    if (archive_write_set_format_gnutar(archive) != ARCHIVE_OK || archive_write_open_fd(archive, fd) != ARCHIVE_OK)
        return fail_writing(archive, error);
    g_autoptr(GString) sums = g_string_new(NULL);
    for (; *names; names++)
        if (!write_member(archive, stage, files_root, *names, sums, error))
            return false;
    return write_header(archive, BACKUP_SUMS, S_IFREG | 0600, (int64_t)sums->len, error) &&
           write_data(archive, sums->str, sums->len, error) &&
           (archive_write_close(archive) == ARCHIVE_OK || fail_writing(archive, error));
}
