#include "workspace/host/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/fd.h"
#include "workspace/host/disk.h"

enum { MAX_DEPTH = 256, COPY_BYTES = 1 << 30 };

DIR *folder_open(int parent_fd, const char *name)
{
    auto_fd int fd = openat(parent_fd, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    DIR *folder = fd < 0 ? NULL : fdopendir(fd);
    if (folder)
        fd_steal(&fd);
    return folder;
}

const char *folder_next(DIR *folder)
{
    for (const struct dirent *entry; (entry = readdir(folder));)
        if (!g_str_equal(entry->d_name, ".") && !g_str_equal(entry->d_name, ".."))
            return entry->d_name;
    return NULL;
}

typedef struct {
    Wait wait;
    GString *path;      /* of the entry being made; every folder on it is one that this copy made */
    size_t root_length; /* of the part that errors leave out */
    GHashTable *linked; /* the inode of a file with several names, to the path of its first copy */
    int depth;
    const char *parent; /* of the copy */
    int64_t min_free_bytes;
} Copy;

/* Python, make and git compare times with those that they recorded. */
static bool copy_attributes(int to, const struct stat *status)
{
    const struct timespec times[] = {status->st_atim, status->st_mtim};
    return fchmod(to, status->st_mode & (ACCESSPERMS | S_ISVTX)) == 0 && futimens(to, times) == 0;
}

static bool copy_range(int from, int to, off_t size)
{
    /* The first shares blocks where the file system can; the second also works between file systems. */
    ssize_t count = 0;
    while (size > 0 && (count = copy_file_range(from, NULL, to, NULL, (size_t)MIN(size, COPY_BYTES), 0)) > 0)
        size -= count;
    while (size > 0 && (count = sendfile(to, from, NULL, (size_t)MIN(size, COPY_BYTES))) > 0)
        size -= count;
    return count >= 0;
}

/* Holes stay holes: they count towards no limit, so filling them in could fill the machine's disk. */
static bool copy_content(int from, int to, const struct stat *status)
{
    if (status->st_blocks * S_BLKSIZE >= status->st_size)
        return copy_range(from, to, status->st_size);

    for (off_t start = 0, end = 0; (start = lseek(from, end, SEEK_DATA)) >= 0;) {
        end = lseek(from, start, SEEK_HOLE);
        if (end < 0 || lseek(from, start, SEEK_SET) < 0 || lseek(to, start, SEEK_SET) < 0 ||
            !copy_range(from, to, end - start))
            return false;
    }
    return errno == ENXIO && ftruncate(to, status->st_size) == 0;
}

static bool copy_file(Copy *copy, int from_fd, int to_fd, const char *name, const struct stat *status)
{
    const char *first = g_hash_table_lookup(copy->linked, GSIZE_TO_POINTER(status->st_ino));
    if (first && linkat(AT_FDCWD, first, to_fd, name, 0) == 0)
        return true;
    if (status->st_nlink > 1)
        g_hash_table_insert(copy->linked, GSIZE_TO_POINTER(status->st_ino), g_strdup(copy->path->str));
    auto_fd int from = openat(from_fd, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    auto_fd int to = from < 0 ? -1 : openat(to_fd, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    return to >= 0 && copy_content(from, to, status) && copy_attributes(to, status);
}

static bool copy_link(int from_fd, int to_fd, const char *name)
{
    char target[PATH_MAX] = {0};
    return readlinkat(from_fd, name, target, sizeof target - 1) >= 0 && symlinkat(target, to_fd, name) == 0;
}

static bool fail_here(const Copy *copy, GError **error)
{
    int cause = errno;
    g_autofree char *shown = g_utf8_make_valid(copy->path->str + copy->root_length, -1);
    return fail_errno(error, cause, "copying .%s", shown);
}

static bool copy_folder(Copy *copy, int from_fd, const char *from_name, int to_fd, const char *to_name, GError **error);

static bool copy_entry(Copy *copy, int from_fd, int to_fd, const char *name, GError **error)
{
    struct stat status;
    if (fstatat(from_fd, name, &status, AT_SYMLINK_NOFOLLOW) < 0)
        return fail_here(copy, error);
    if (copy->min_free_bytes &&
        disk_space(copy->parent).usable_bytes - status.st_blocks * S_BLKSIZE < copy->min_free_bytes)
        return fail(error, ERROR_DISK_FULL, "a copy would leave less than min_free_disk_mb free");
    if (S_ISDIR(status.st_mode))
        return copy_folder(copy, from_fd, name, to_fd, name, error);
    if (S_ISREG(status.st_mode))
        return copy_file(copy, from_fd, to_fd, name, &status) || fail_here(copy, error);
    return !S_ISLNK(status.st_mode) || copy_link(from_fd, to_fd, name) || fail_here(copy, error);
}

static bool copy_folder(Copy *copy, int from_fd, const char *from_name, int to_fd, const char *to_name, GError **error)
{
    if (copy->depth == MAX_DEPTH)
        return fail(error, ERROR_LIMIT_REACHED, "folders are nested more than %d deep", MAX_DEPTH);
    g_autoptr(DIR) from = folder_open(from_fd, from_name);
    g_autoptr(DIR) to = from && mkdirat(to_fd, to_name, 0700) == 0 ? folder_open(to_fd, to_name) : NULL;
    struct stat status;
    if (!to || fstat(dirfd(from), &status) < 0)
        return fail_here(copy, error);
    size_t length = copy->path->len;
    copy->depth++;
    for (const char *name; (name = folder_next(from));) {
        g_string_append(g_string_append_c(copy->path, '/'), name);
        if (!wait_check(copy->wait, error) || !copy_entry(copy, dirfd(from), dirfd(to), name, error))
            return false;
        g_string_truncate(copy->path, length);
    }
    copy->depth--;
    /* Last, since Go's module cache, for one, is made of folders that cannot be written. */
    return copy_attributes(dirfd(to), &status) || fail_here(copy, error);
}

bool folder_copy(const char *from, const char *to, int64_t min_free_bytes, Wait wait, GError **error)
{
    g_autoptr(GString) path = g_string_new(to);
    g_autoptr(GHashTable) linked = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_autofree char *parent = g_path_get_dirname(to);
    Copy copy = {.wait = wait,
                 .path = path,
                 .root_length = path->len,
                 .linked = linked,
                 .parent = parent,
                 .min_free_bytes = min_free_bytes};
    return copy_folder(&copy, AT_FDCWD, from, AT_FDCWD, to, error);
}

bool folder_flush_and_rename(const char *from, const char *to)
{
    auto_fd int fd = open(from, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return fd >= 0 && syncfs(fd) == 0 && rename(from, to) == 0;
}
