#include "base/fd.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/text.h"

void fd_close(int *fd)
{
    int saved = errno;
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
    errno = saved;
}

bool fd_write_all(int fd, const void *data, size_t size, GError **error)
{
    for (size_t done = 0; done < size;) {
        ssize_t count = write(fd, (const char *)data + done, size - done);
        if (count < 0 && errno != EINTR)
            return fail_errno(error, errno, "writing");
        done += (size_t)MAX(count, 0);
    }
    return true;
}

GBytes *fd_read_all(int fd, size_t limit, GError **error)
{
    g_autoptr(GString) data = g_string_new(NULL);
    char chunk[32768];
    for (ssize_t count; (count = read(fd, chunk, sizeof chunk)) != 0;) {
        if (count < 0 && errno != EINTR)
            return or_null(fail_errno(error, errno, "reading"));
        g_string_append_len(data, chunk, MAX(count, 0));
        if (data->len > limit) {
            g_autofree char *size = text_size(limit);
            return or_null(fail(error, ERROR_TOO_LARGE, "it is larger than %s", size));
        }
    }
    return g_string_free_to_bytes(g_steal_pointer(&data));
}

GBytes *fd_read_head(int fd, size_t length, size_t *size, GError **error)
{
    g_autofree char *data = g_malloc(length);
    struct stat status;
    ssize_t count = fstat(fd, &status) < 0 ? -1 : pread(fd, data, length, 0);
    if (count < 0)
        return or_null(fail_errno(error, errno, "reading"));
    *size = (size_t)status.st_size;
    return g_bytes_new_take(g_steal_pointer(&data), (size_t)count);
}

GBytes *file_read(const char *path, size_t limit, GError **error)
{
    auto_fd int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    if (fd < 0)
        return or_null(fail_errno(error, errno, "opening %s", path));
    GBytes *data = fd_read_all(fd, limit, error);
    return data ? data : or_null(fail_prefix(error, "%s", path));
}

bool file_write(const char *path, const void *data, size_t size, mode_t mode, GError **error)
{
    g_autoptr(GError) cause = NULL;
    if (g_file_set_contents_full(path, size ? data : "", (gssize)size,
                                 G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_DURABLE, (int)mode, &cause))
        return true;
    bool full = g_error_matches(cause, G_FILE_ERROR, G_FILE_ERROR_NOSPC);
    return fail(error, full ? ERROR_DISK_FULL : ERROR_FAILED, "%s", cause->message);
}

bool new_file_open(NewFile *file, const char *path, mode_t mode, GError **error)
{
    g_autofree char *temporary = g_strconcat(path, ".XXXXXX", NULL);
    int fd = g_mkstemp_full(temporary, O_WRONLY | O_CLOEXEC, (int)mode);
    if (fd < 0)
        return fail_errno(error, errno, "writing %s", path);
    *file = (NewFile){fd, path, g_steal_pointer(&temporary)};
    return true;
}

bool new_file_commit(NewFile *file, GError **error)
{
    if (fsync(file->fd) < 0 || rename(file->temporary, file->path) < 0)
        return fail_errno(error, errno, "writing %s", file->path);
    fd_close(&file->fd);
    g_clear_pointer(&file->temporary, g_free);
    g_autofree char *folder = g_path_get_dirname(file->path);
    auto_fd int folder_fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return (folder_fd >= 0 && fsync(folder_fd) == 0) || fail_errno(error, errno, "writing %s", file->path);
}

void new_file_clear(NewFile *file)
{
    if (!file->temporary)
        return;
    fd_close(&file->fd);
    unlink(file->temporary);
    g_clear_pointer(&file->temporary, g_free);
}

static int open_folder_for_removal(int parent_fd, const char *name)
{
    auto_fd int handle = openat(parent_fd, name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    struct stat status;
    if (handle < 0 || fstat(handle, &status) < 0)
        return -1;
    /* Go's module cache is read-only. The mode is changed through the handle, so a link swapped in is not followed. */
    g_autofree char *self = g_strdup_printf("/proc/self/fd/%d", handle);
    if ((status.st_mode & S_IRWXU) != S_IRWXU && chmod(self, S_IRWXU) < 0)
        return -1;
    return openat(handle, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
}

/* Unlinks the folder's files and moves its subfolders into `top`, adding their new names to `pending`. */
static bool flatten_folder(int top, const char *name, GQueue *pending)
{
    auto_fd int fd = open_folder_for_removal(top, name);
    DIR *folder = fd < 0 ? NULL : fdopendir(fd);
    if (!folder)
        return false;
    fd_steal(&fd);
    bool ok = true;
    for (struct dirent *entry; ok && (entry = readdir(folder));) {
        if (g_str_equal(entry->d_name, ".") || g_str_equal(entry->d_name, ".."))
            continue;
        if (unlinkat(dirfd(folder), entry->d_name, 0) == 0 || errno == ENOENT)
            continue;
        if (g_str_equal(name, ".")) {
            g_queue_push_tail(pending, g_strdup(entry->d_name));
            continue;
        }
        /* Moving a folder rewrites its "..", so it must be writable. */
        auto_fd int child = open_folder_for_removal(dirfd(folder), entry->d_name);
        char *moved = text_random_hex(12);
        g_queue_push_tail(pending, moved);
        ok = child >= 0 && renameat(dirfd(folder), entry->d_name, top, moved) == 0;
    }
    int saved = errno;
    closedir(folder);
    errno = saved;
    return ok;
}

/* Flattens instead of recursing: a workspace can nest folders deeper than any stack or descriptor limit. */
bool file_remove_tree(int parent_fd, const char *name, GError **error)
{
    if (unlinkat(parent_fd, name, 0) == 0 || errno == ENOENT)
        return true;
    auto_fd int top = open_folder_for_removal(parent_fd, name);
    GQueue pending = G_QUEUE_INIT;
    bool ok = top >= 0 && flatten_folder(top, ".", &pending);
    while (ok && !g_queue_is_empty(&pending)) {
        g_autofree char *next = g_queue_pop_tail(&pending);
        ok = flatten_folder(top, next, &pending) && unlinkat(top, next, AT_REMOVEDIR) == 0;
    }
    if (!ok || unlinkat(parent_fd, name, AT_REMOVEDIR) < 0)
        ok = fail_errno(error, errno, "removing %s", name);
    g_queue_clear_full(&pending, g_free);
    return ok;
}
