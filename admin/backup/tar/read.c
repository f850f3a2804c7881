#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>

#include "admin/backup/archive.h"
#include "admin/backup/tar/tar.h"
#include "base/error.h"
#include "base/fd.h"
#include "base/text.h"

enum { CHUNK_BYTES = 65536, MAX_SUMS_BYTES = 256 << 20, MAX_SHOWN_NAME = 120, SHA256_DIGITS = 64 };

typedef struct archive Archive;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Archive, archive_read_free)

typedef struct {
    Archive *archive;
    int folder_fd;          /* -1 to extract nothing */
    uint64_t archive_bytes; /* UINT64_MAX for a pipe */
    uint64_t free_bytes;
    GTree *sums;     /* name to checksum, of each file so far but BACKUP_SUMS */
    GString *listed; /* the content of BACKUP_SUMS */
    bool has_saved_folder, has_files_folder;
} Reader;

static bool fail_reading(Archive *archive, GError **error)
{
    if (archive_errno(archive) == EIO)
        return fail_errno(error, EIO, "reading the archive");
    return fail(error, ERROR_INVALID, "%s", archive_error_string(archive) ?: "it ends too early");
}

static bool is_file_in(const char *name, const char *folder)
{
    if (!g_str_has_prefix(name, folder))
        return false;
    const char *base = name + strlen(folder);
    size_t length = strcspn(base, "/\n");
    return length > 0 && length <= NAME_MAX && !base[length] && !g_str_equal(base, ".") && !g_str_equal(base, "..");
}

/* Only these names are extracted, so none can lead out of the folder. */
static bool is_backup_file(const char *name)
{
    return g_str_equal(name, BACKUP_MANIFEST) || g_str_equal(name, BACKUP_SUMS) || g_str_equal(name, BACKUP_STORE) ||
           is_file_in(name, BACKUP_SAVED "/") || is_file_in(name, BACKUP_FILES "/");
}

static bool check_file(const Reader *reader, struct archive_entry *entry, const char *name, GError **error)
{
    g_autofree char *valid = text_from_bytes(name, strlen(name));
    g_autofree char *shown = text_one_line(valid, MAX_SHOWN_NAME);
    bool is_sums = g_str_equal(name, BACKUP_SUMS);
    uint64_t size = (uint64_t)archive_entry_size(entry);
    if (!is_backup_file(name))
        return fail(error, ERROR_INVALID, "it holds '%s', which is not part of a backup", shown);
    if (archive_entry_filetype(entry) != AE_IFREG || archive_entry_hardlink(entry) || archive_entry_sparse_count(entry))
        return fail(error, ERROR_INVALID, "%s is not a plain file", shown);
    if (is_sums ? reader->listed->len > 0 : g_tree_lookup(reader->sums, name) != NULL)
        return fail(error, ERROR_INVALID, "it holds %s twice", shown);
    if (size > reader->archive_bytes)
        return fail(error, ERROR_INVALID, "%s is longer than the archive", shown);
    if (is_sums && (size == 0 || size > MAX_SUMS_BYTES))
        return fail(error, ERROR_INVALID, BACKUP_SUMS " is empty or too long");
    return size <= reader->free_bytes || fail(error, ERROR_DISK_FULL, "there is no room to unpack %s", shown);
}

/* Copies the current member to `fd` and to `text`, which may be -1 and NULL. Returns its checksum. */
static char *copy_data(Archive *archive, int fd, GString *text, GError **error)
{
    g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA256);
    char chunk[CHUNK_BYTES];
    for (la_ssize_t count; (count = archive_read_data(archive, chunk, sizeof chunk)) != 0;) {
        if (count < 0)
            return or_null(fail_reading(archive, error));
        if (fd >= 0 && !fd_write_all(fd, chunk, (size_t)count, error))
            return NULL;
        if (text)
            g_string_append_len(text, chunk, count);
        g_checksum_update(sum, (const guchar *)chunk, count);
    }
    return g_strdup(g_checksum_get_string(sum));
}

static bool read_file(Reader *reader, const char *name, GError **error)
{
    bool is_sums = g_str_equal(name, BACKUP_SUMS);
    bool extract = reader->folder_fd >= 0 && !is_sums;
    auto_fd int fd = extract ? openat(reader->folder_fd, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600) : -1;
    if (extract && fd < 0)
        return fail_errno(error, errno, "making %s", name);
    g_autofree char *sum = copy_data(reader->archive, fd, is_sums ? reader->listed : NULL, error);
    if (!sum)
        return fail_prefix(error, "%s", name);
    if (!is_sums)
        g_tree_insert(reader->sums, g_strdup(name), g_steal_pointer(&sum));
    return true;
}

static bool is_folder(struct archive_entry *entry, const char *name, const char *folder)
{
    if (archive_entry_filetype(entry) != AE_IFDIR || !g_str_has_prefix(name, folder))
        return false;
    const char *rest = name + strlen(folder);
    return !*rest || g_str_equal(rest, "/");
}

static bool read_member(Reader *reader, struct archive_entry *entry, GError **error)
{
    const char *name = archive_entry_pathname(entry) ?: "";
    if (is_folder(entry, name, BACKUP_SAVED)) {
        reader->has_saved_folder = true;
        return true;
    }
    if (is_folder(entry, name, BACKUP_FILES)) {
        reader->has_files_folder = true;
        return true;
    }
    if (!check_file(reader, entry, name, error))
        return false;
    reader->free_bytes -= (uint64_t)archive_entry_size(entry);
    return read_file(reader, name, error);
}

/* Removes each listed file from `sums`, so that those that remain are unlisted. */
static bool check_sums(GTree *sums, GString *listed, GError **error)
{
    bool matches = true;
    char *rest = NULL;
    for (char *line = strtok_r(listed->str, "\n", &rest); line && matches; line = strtok_r(NULL, "\n", &rest)) {
        const char *name = strlen(line) > SHA256_DIGITS + 2 ? line + SHA256_DIGITS + 2 : "";
        const char *sum = g_tree_lookup(sums, name);
        if (sum && !g_str_has_prefix(line, sum))
            return fail(error, ERROR_INVALID, "%s does not match its checksum", name);
        matches = g_tree_remove(sums, name);
    }
    return (matches && g_tree_nnodes(sums) == 0) ||
           fail(error, ERROR_INVALID, "its files are not those that " BACKUP_SUMS " lists");
}

static bool check_complete(const Reader *reader, GError **error)
{
    const char *missing = !g_tree_lookup(reader->sums, BACKUP_MANIFEST) ? BACKUP_MANIFEST
                          : !g_tree_lookup(reader->sums, BACKUP_STORE)  ? BACKUP_STORE
                          : !reader->has_saved_folder                   ? BACKUP_SAVED
                          : !reader->has_files_folder                   ? BACKUP_FILES
                          : reader->listed->len == 0                    ? BACKUP_SUMS
                                                                        : NULL;
    return missing ? fail(error, ERROR_INVALID, "%s is missing", missing)
                   : check_sums(reader->sums, reader->listed, error);
}

static int compare_names(const void *one, const void *other, void *data G_GNUC_UNUSED)
{
    return strcmp(one, other);
}

bool tar_read(int fd, int folder_fd, uint64_t free_bytes, GError **error)
{
    struct stat status;
    if (fstat(fd, &status) < 0)
        return fail_errno(error, errno, "reading the archive");
    if (folder_fd >= 0 && (mkdirat(folder_fd, BACKUP_SAVED, 0700) < 0 || mkdirat(folder_fd, BACKUP_FILES, 0700) < 0))
        return fail_errno(error, errno, "making a folder");
    g_autoptr(Archive) archive = archive_read_new();
    archive_read_support_format_tar(archive);
    if (archive_read_open_fd(archive, fd, CHUNK_BYTES) != ARCHIVE_OK)
        return fail_reading(archive, error);

    g_autoptr(GTree) sums = g_tree_new_full(compare_names, NULL, g_free, g_free);
    g_autoptr(GString) listed = g_string_new(NULL);
    uint64_t archive_bytes = S_ISREG(status.st_mode) ? (uint64_t)status.st_size : UINT64_MAX;
    Reader reader = {archive, folder_fd, archive_bytes, free_bytes, .sums = sums, .listed = listed};
    struct archive_entry *entry = NULL;
    for (int result; (result = archive_read_next_header(archive, &entry)) != ARCHIVE_EOF;) {
        if (result != ARCHIVE_OK)
            return fail_reading(archive, error);
        if (!read_member(&reader, entry, error))
            return false;
    }
    return check_complete(&reader, error);
}
