#include "admin/backup/stage.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "admin/backup/archive.h"
#include "base/error.h"
#include "base/fd.h"
#include "base/log.h"

/* A file is locked and not the folder, since NFS shares only the locks of files between machines. */
#define LOCK_FILE "lock"
enum { MAX_TRIES = 5 };

/* Regular expressions for all that a backup puts in its folder. file_write and mkdtemp add the random characters. */
#define RANDOM "[A-Za-z0-9]{6}"
#define STAGE_NAME "(?s).+\\.partial-" RANDOM
#define STAGED_FILE \
    "(\\Q" BACKUP_STORE "\\E(-journal|-wal|-shm)?|\\Q" BACKUP_MANIFEST "\\E|" BACKUP_SUMS "|\\Q" STAGE_ARCHIVE \
    "\\E|" LOCK_FILE "|" BACKUP_SAVED "/[^/]+\\.tar)(\\." RANDOM ")?"
#define STAGED_FOLDER BACKUP_SAVED "|" BACKUP_FILES

static bool matches(const char *pattern, const char *text)
{
    g_autofree char *whole = g_strdup_printf("\\A(?:%s)\\z", pattern);
    return g_regex_match_simple(whole, text, G_REGEX_RAW, 0);
}

/* The file type bits, of a link itself; 0 if there is nothing. */
static mode_t file_type(const char *path)
{
    struct stat status;
    return lstat(path, &status) == 0 ? status.st_mode & S_IFMT : 0;
}

/* A matching name does not prove that a folder is Thimble's, so its content must match too. */
static bool holds_only_staged_files(const char *stage)
{
    g_autoptr(GPtrArray) names = archive_list(stage, "", NULL, NULL);
    for (unsigned i = 0; names && i < names->len; i++) {
        const char *name = names->pdata[i];
        g_autofree char *path = g_build_filename(stage, name, NULL);
        if (file_type(path) == S_IFREG && matches(STAGED_FILE, name))
            continue;
        bool is_staged_folder = file_type(path) == S_IFDIR && matches(STAGED_FOLDER, name);
        GPtrArray *inner = is_staged_folder ? archive_list(stage, name, NULL, NULL) : NULL;
        if (!inner)
            return false;
        g_ptr_array_extend_and_steal(names, inner);
    }
    return names != NULL;
}

static bool looks_like_stage(const char *path)
{
    struct stat status;
    if (lstat(path, &status) < 0 || !S_ISDIR(status.st_mode))
        return false;
    g_autofree char *lock = g_build_filename(path, LOCK_FILE, NULL);
    g_autofree char *store = g_build_filename(path, BACKUP_STORE, NULL);
    /* Some file systems do not keep the mode. */
    bool is_marked = (status.st_mode & 0777) == 0700 || file_type(lock) || file_type(store);
    return is_marked && holds_only_staged_files(path);
}

static int open_lock_file(const char *stage)
{
    auto_fd int folder_fd = open(stage, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    return folder_fd < 0 ? -1 : openat(folder_fd, LOCK_FILE, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
}

static void remove_stage(const char *path, int *lock_fd)
{
    g_autoptr(GError) error = NULL;
    bool removed = file_remove_tree(AT_FDCWD, path, &error);
    fd_close(lock_fd);
    /* NFS keeps a deleted file in its folder until it is closed. */
    if (!removed && rmdir(path) < 0 && errno != ENOENT)
        log_warn("an unfinished backup, which holds every conversation, remains: %s", error->message);
}

static bool is_stage_name(const char *name)
{
    return matches(STAGE_NAME, name);
}

static void remove_abandoned_stages(const char *folder)
{
    g_autoptr(GPtrArray) names = archive_list(folder, "", is_stage_name, NULL);
    for (unsigned i = 0; names && i < names->len; i++) {
        g_autofree char *path = g_build_filename(folder, names->pdata[i], NULL);
        auto_fd int lock_fd = looks_like_stage(path) ? open_lock_file(path) : -1;
        if (lock_fd >= 0 && flock(lock_fd, LOCK_EX | LOCK_NB) == 0)
            remove_stage(path, &lock_fd);
    }
}

/* False if another backup took the new folder for an abandoned one first. On a file system without locks the backup
 * goes on unlocked: no other can lock the folder either, so none removes it. */
static bool lock_new_stage(int lock_fd)
{
    struct stat status;
    return (flock(lock_fd, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK) && fstat(lock_fd, &status) == 0 &&
           status.st_nlink > 0;
}

Stage *stage_new(const char *backup_path, GError **error)
{
    g_autofree char *folder = g_path_get_dirname(backup_path);
    remove_abandoned_stages(folder);
    for (int tries = 0; tries < MAX_TRIES; tries++) {
        g_autofree char *path = g_strconcat(backup_path, ".partial-XXXXXX", NULL);
        if (!g_mkdtemp_full(path, 0700)) {
            fail_errno(error, errno, "writing %s", backup_path);
            return or_null(fail_next_step(error, "Name a place in a folder that exists and that you may write."));
        }
        auto_fd int lock_fd = open_lock_file(path);
        if (lock_fd < 0 && errno != ENOENT) {
            fail_errno(error, errno, "writing %s", backup_path);
            rmdir(path);
            return NULL;
        }
        if (lock_fd >= 0 && lock_new_stage(lock_fd))
            return g_memdup2(&(Stage){g_steal_pointer(&path), fd_steal(&lock_fd)}, sizeof(Stage));
    }
    return or_null(fail(error, ERROR_CONFLICT, "other backups keep starting in %s" NEXT_STEP "Try again.", folder));
}

void stage_free(Stage *stage)
{
    remove_stage(stage->path, &stage->lock_fd);
    g_free(stage->path);
    g_free(stage);
}
