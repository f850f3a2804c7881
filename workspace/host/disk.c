#include "workspace/host/disk.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/error.h"
#include "base/fd.h"
#include "base/log.h"
#include "workspace/host/folder.h"
#include "workspace/proc/kernel_file.h"

#define SIZE_FILE "size"

/* An empty file takes no block, but does take an inode. */
enum { MAX_OPEN_DEPTH = 64, BLOCK_BYTES = 512, INODE_BYTES = 256 };

bool disks_prepare(const char *folder, GError **error)
{
    g_autoptr(DIR) disks = mkdir(folder, 0700) == 0 || errno == EEXIST ? folder_open(AT_FDCWD, folder) : NULL;
    if (!disks)
        return fail_errno(error, errno, "making %s", folder);
    for (const char *name; (name = folder_next(disks));) {
        g_autoptr(GError) cause = NULL;
        if (g_str_has_suffix(name, DISK_UNFINISHED) && !file_remove_tree(dirfd(disks), name, &cause))
            log_warn("%s", cause->message);
    }
    return true;
}

static bool fill_disk(const char *path, const char *home, GError **error)
{
    g_autoptr(DIR) disk = mkdir(path, 0700) == 0 ? folder_open(AT_FDCWD, path) : NULL;
    if (!disk || mkdirat(dirfd(disk), "workspace", 0755) < 0 || mkdirat(dirfd(disk), "tmp", 0700) < 0 ||
        fchmodat(dirfd(disk), "tmp", 01777, 0) < 0)
        return fail_errno(error, errno, "making its folders");
    g_autofree char *own_home = g_build_filename(path, "home", NULL);
    if (access(home, F_OK) == 0 || errno != ENOENT)
        return folder_copy(home, own_home, 0, wait_forever(NULL), error);
    return mkdir(own_home, 0755) == 0 || fail_errno(error, errno, "making its home folder");
}

bool disk_create(const char *path, const char *home, GError **error)
{
    g_autofree char *unfinished = g_strconcat(path, DISK_UNFINISHED, NULL);
    if (file_remove_tree(AT_FDCWD, unfinished, error) && fill_disk(unfinished, home, error) &&
        (rename(unfinished, path) == 0 || fail_errno(error, errno, "naming it")))
        return true;
    file_remove_tree(AT_FDCWD, unfinished, NULL);
    return fail_prefix(error, "making the workspace's disk");
}

/* Renamed first, so that half a disk is never taken for a whole one. */
bool disk_delete(const char *path, GError **error)
{
    g_autofree char *unfinished = g_strconcat(path, DISK_UNFINISHED, NULL);
    if (!file_remove_tree(AT_FDCWD, unfinished, error))
        return false;
    if (rename(path, unfinished) < 0)
        return errno == ENOENT || fail_errno(error, errno, "deleting the workspace's disk");
    return file_remove_tree(AT_FDCWD, unfinished, error);
}

/* They are mount points in the workspace, so it cannot have swapped one for a link. */
void disk_unlock(const char *path)
{
    static const char *const names[] = {"workspace", "home", "tmp"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        g_autofree char *folder = g_build_filename(path, names[i], NULL);
        struct stat status;
        if (lstat(folder, &status) == 0 && S_ISDIR(status.st_mode) && (status.st_mode & S_IRWXU) != S_IRWXU)
            chmod(folder, status.st_mode | S_IRWXU);
    }
}

/* A folder that the walk is inside. Below MAX_OPEN_DEPTH only the innermost is open, so that any depth can be walked.
 */
typedef struct {
    DIR *folder;
    long position; /* where to go on reading, once it has been closed */
    ino_t inode;
    mode_t original_mode; /* to be put back; 0 if it was not changed */
} Level;

/* The mode is changed through a handle, so that a link swapped in is not followed. */
static DIR *open_unreadable_folder(int parent_fd, const char *name, mode_t *mode)
{
    auto_fd int handle = openat(parent_fd, name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    g_autofree char *self = g_strdup_printf("/proc/self/fd/%d", handle);
    struct stat status;
    if (handle < 0 || fstat(handle, &status) < 0 || chmod(self, status.st_mode | S_IRUSR | S_IXUSR) < 0)
        return NULL;
    *mode = status.st_mode;
    return folder_open(handle, ".");
}

static Level *innermost(const GArray *levels)
{
    return levels->len > 0 ? &g_array_index(levels, Level, levels->len - 1) : NULL;
}

static void descend(GArray *levels, const char *name, const struct stat *status)
{
    Level *outer = innermost(levels);
    Level inner = {.inode = status->st_ino};
    bool unreadable = (status->st_mode & (S_IRUSR | S_IXUSR)) != (S_IRUSR | S_IXUSR);
    int parent_fd = dirfd(outer->folder);
    inner.folder =
        unreadable ? open_unreadable_folder(parent_fd, name, &inner.original_mode) : folder_open(parent_fd, name);
    if (!inner.folder)
        return;
    if (levels->len > MAX_OPEN_DEPTH) {
        outer->position = telldir(outer->folder);
        g_clear_pointer(&outer->folder, closedir);
    }
    g_array_append_val(levels, inner);
}

/* If the inner folder was moved meanwhile, ".." is some other folder, and the rest of this one waits for the next walk.
 */
static void reopen(Level *outer, DIR *inner)
{
    g_autoptr(DIR) folder = folder_open(dirfd(inner), "..");
    struct stat status;
    if (!folder || fstat(dirfd(folder), &status) < 0 || status.st_ino != outer->inode)
        return;
    seekdir(folder, outer->position);
    outer->folder = g_steal_pointer(&folder);
}

static void ascend(GArray *levels)
{
    Level inner = *innermost(levels);
    g_autoptr(DIR) folder = inner.folder;
    Level *outer = innermost(g_array_set_size(levels, levels->len - 1));
    if (folder && outer && !outer->folder)
        reopen(outer, folder);
    if (folder && inner.original_mode)
        fchmod(dirfd(folder), inner.original_mode);
}

DiskUsage disk_measure(const char *path)
{
    g_autoptr(GArray) levels = g_array_new(FALSE, FALSE, sizeof(Level));
    Level top = {.folder = folder_open(AT_FDCWD, path)};
    g_array_append_val(levels, top);
    DiskUsage usage = {0};
    for (const Level *level; (level = innermost(levels));) {
        const char *name = level->folder ? folder_next(level->folder) : NULL;
        struct stat status;
        if (!name)
            ascend(levels);
        if (!name || fstatat(dirfd(level->folder), name, &status, AT_SYMLINK_NOFOLLOW) < 0)
            continue;
        int64_t own = status.st_blocks * BLOCK_BYTES + INODE_BYTES;
        /* pnpm and uv link each file from a store on the same disk. */
        usage.bytes += S_ISDIR(status.st_mode) ? own : own / (int64_t)MAX(status.st_nlink, 1);
        usage.files++;
        if (S_ISDIR(status.st_mode))
            descend(levels, name, &status);
    }
    return usage;
}

static int64_t measure_descriptors(DIR *descriptors, dev_t device, GHashTable *seen)
{
    int64_t bytes = 0;
    for (const char *name; descriptors && (name = folder_next(descriptors));) {
        struct stat status;
        if (fstatat(dirfd(descriptors), name, &status, 0) == 0 && status.st_nlink == 0 && status.st_dev == device &&
            g_hash_table_add(seen, GSIZE_TO_POINTER(status.st_ino)))
            bytes += status.st_blocks * BLOCK_BYTES;
    }
    return bytes;
}

/* The workspace's own /proc lists only its processes, and the workspace cannot change what is mounted there. */
int64_t disk_measure_unlinked(const char *path, pid_t guest)
{
    g_autofree char *proc = g_strdup_printf("/proc/%d/root/proc", guest);
    g_autoptr(DIR) processes = folder_open(AT_FDCWD, proc);
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    struct stat disk;
    if (!processes || stat(path, &disk) < 0)
        return 0;
    int64_t bytes = 0;
    for (const char *name; (name = folder_next(processes));) {
        g_autofree char *folder = g_strconcat(name, "/fd", NULL);
        g_autoptr(DIR) descriptors = g_ascii_isdigit(*name) ? folder_open(dirfd(processes), folder) : NULL;
        bytes += measure_descriptors(descriptors, disk.st_dev, seen);
    }
    return bytes;
}

/* Only a hint for the next start, so it is not worth a flush, nor an error. */
void disk_remember_size(const char *path, int64_t bytes)
{
    g_autofree char *file = g_build_filename(path, SIZE_FILE, NULL);
    g_autofree char *text = g_strdup_printf("bytes %" G_GINT64_FORMAT "\n", bytes);
    g_file_set_contents_full(file, text, -1, G_FILE_SET_CONTENTS_NONE, 0600, NULL);
}

int64_t disk_recall_size(const char *path)
{
    g_autofree char *text = kernel_file_read(path, SIZE_FILE);
    return MAX(kernel_file_number(text, "bytes "), 0);
}

DiskSpace disk_space(const char *path)
{
    struct statvfs status;
    if (statvfs(path, &status) < 0)
        return (DiskSpace){0};
    DiskSpace space = {.free_bytes = (int64_t)(status.f_bavail * status.f_frsize),
                       .bytes_per_inode =
                           status.f_files ? (int64_t)(status.f_blocks * status.f_frsize / status.f_files) : 0};
    space.usable_bytes = space.bytes_per_inode ? MIN(space.free_bytes, (int64_t)status.f_favail * space.bytes_per_inode)
                                               : space.free_bytes;
    return space;
}
