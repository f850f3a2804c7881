#include "workspace/host/toolchain_store.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/fd.h"
#include "base/lock.h"
#include "base/log.h"
#include "base/text.h"
#include "workspace/host/folder.h"

/* Beside a disk's three folders, where the workspace cannot reach it. Bases and spares copy it. */
#define DISK_CHOICES "toolchains"

enum { DAY_S = 86400 };

struct ToolchainStore {
    char *ready, *chosen, *work;
    pthread_mutex_t lock; /* keeps a use from falling between a sweep's look at a toolchain and its removal */
};

ToolchainStore *toolchain_store_new(const char *folder)
{
    ToolchainStore *store = g_new(ToolchainStore, 1);
    *store = (ToolchainStore){g_build_filename(folder, "ready", NULL), g_build_filename(folder, "chosen", NULL),
                              g_build_filename(folder, "work", NULL), PTHREAD_MUTEX_INITIALIZER};
    return store;
}

void toolchain_store_free(ToolchainStore *store)
{
    g_free(store->ready);
    g_free(store->chosen);
    g_free(store->work);
    g_free(store);
}

/* `thimble sandbox remove` deletes the store under a running host. */
const char *toolchain_store_ready(const ToolchainStore *store)
{
    g_mkdir_with_parents(store->ready, 0755);
    return store->ready;
}

static bool touch(const ToolchainStore *store, const char *name)
{
    g_autofree char *path = g_build_filename(store->ready, name, NULL);
    return utimensat(AT_FDCWD, path, NULL, AT_SYMLINK_NOFOLLOW) == 0;
}

static char *use_choice(const ToolchainStore *store, const char *choices, const char *key)
{
    g_autofree char *link = g_build_filename(choices, key, NULL);
    g_autofree char *name = g_file_read_link(link, NULL);
    return name && touch(store, name) ? g_steal_pointer(&name) : NULL;
}

static bool write_choice(const char *choices, const char *key, const char *name)
{
    g_autofree char *link = g_build_filename(choices, key, NULL);
    mkdir(choices, 0700);
    unlink(link);
    return symlink(name, link) == 0;
}

char *toolchain_store_use(ToolchainStore *store, const char *key, const char *disk)
{
    HOLD(&store->lock);
    g_autofree char *own = disk ? g_build_filename(disk, DISK_CHOICES, NULL) : NULL;
    char *name = own ? use_choice(store, own, key) : NULL;
    if (!name && (name = use_choice(store, store->chosen, key)) && own)
        write_choice(own, key, name);
    return name;
}

bool toolchain_store_choose(ToolchainStore *store, const char *key, const char *name, GError **error)
{
    HOLD(&store->lock);
    return (touch(store, name) && write_choice(store->chosen, key, name)) ||
           fail_errno(error, errno, "recording %s", name);
}

GStrv toolchain_store_versions(const ToolchainStore *store, const char *tool)
{
    g_autoptr(GStrvBuilder) versions = g_strv_builder_new();
    g_autofree char *prefix = g_strconcat(tool, "-", NULL);
    g_autoptr(DIR) ready = folder_open(AT_FDCWD, store->ready);
    for (const char *name; ready && (name = folder_next(ready));)
        if (g_str_has_prefix(name, prefix))
            g_strv_builder_add(versions, name + strlen(prefix));
    return g_strv_builder_end(versions);
}

/* The kernel drops the lock when the host ends, so a folder that can be locked is nobody's. */
static WorkFolder *lock_work_folder(const ToolchainStore *store, const char *name)
{
    g_autofree char *path = g_build_filename(store->work, name, NULL);
    auto_fd int lock = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (lock < 0 || flock(lock, LOCK_EX | LOCK_NB) < 0)
        return NULL;
    return g_memdup2(&(WorkFolder){g_steal_pointer(&path), fd_steal(&lock)}, sizeof(WorkFolder));
}

WorkFolder *toolchain_store_begin(ToolchainStore *store, GError **error)
{
    HOLD(&store->lock);
    g_autofree char *name = text_random_hex(6);
    g_autofree char *path = g_build_filename(store->work, name, NULL);
    WorkFolder *work = g_mkdir_with_parents(path, 0700) == 0 ? lock_work_folder(store, name) : NULL;
    return work ?: or_null(fail_errno(error, errno, "making a folder for the installation"));
}

void work_folder_free(WorkFolder *work)
{
    g_autoptr(GError) error = NULL;
    if (!file_remove_tree(AT_FDCWD, work->path, &error))
        log_warn("%s", error->message);
    fd_close(&work->lock);
    g_free(work->path);
    g_free(work);
}

bool toolchain_store_publish(const ToolchainStore *store, const char *from, const char *name, GError **error)
{
    g_autofree char *path = g_build_filename(toolchain_store_ready(store), name, NULL);
    /* Hosts may share a store, and another may have been quicker. */
    return folder_flush_and_rename(from, path) || errno == ENOTEMPTY || fail_errno(error, errno, "keeping %s", name);
}

static bool is_older(DIR *folder, const char *name, int days)
{
    struct stat status;
    return fstatat(dirfd(folder), name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
           time(NULL) - status.st_mtime > (time_t)days * DAY_S;
}

/* Touching is enough: they are then too young to be removed. */
static void touch_kept(const ToolchainStore *store, const char *disk_folder)
{
    g_autoptr(DIR) disks = folder_open(AT_FDCWD, disk_folder);
    for (const char *disk; disks && (disk = folder_next(disks));) {
        g_autofree char *path = g_build_filename(disk_folder, disk, DISK_CHOICES, NULL);
        g_autoptr(DIR) choices = folder_open(AT_FDCWD, path);
        for (const char *key; choices && (key = folder_next(choices));)
            g_free(use_choice(store, path, key));
    }
}

/* It loses its name before its first file, so that half a toolchain is never taken for a whole one. */
static bool remove_if_unused(ToolchainStore *store, DIR *ready, const char *name, int days)
{
    g_autoptr(WorkFolder) work = is_older(ready, name, days) ? toolchain_store_begin(store, NULL) : NULL;
    HOLD(&store->lock);
    if (!work || !is_older(ready, name, days) || renameat(dirfd(ready), name, work->lock, name) < 0)
        return false;
    log_info("removing the toolchain %s, which nothing has used for %d days", name, days);
    return true;
}

static void remove_abandoned_work(ToolchainStore *store)
{
    g_autoptr(DIR) folder = folder_open(AT_FDCWD, store->work);
    for (const char *name; folder && (name = folder_next(folder));) {
        g_autoptr(WorkFolder) abandoned = NULL;
        HOLD(&store->lock);
        abandoned = lock_work_folder(store, name);
    }
}

bool toolchain_store_sweep(ToolchainStore *store, const char *const *disk_folders, int days)
{
    remove_abandoned_work(store);
    g_autoptr(DIR) chosen = folder_open(AT_FDCWD, store->chosen);
    for (const char *key; chosen && (key = folder_next(chosen));)
        if (is_older(chosen, key, days))
            unlinkat(dirfd(chosen), key, 0);
    for (; *disk_folders; disk_folders++)
        touch_kept(store, *disk_folders);
    bool any_left = false;
    g_autoptr(DIR) ready = folder_open(AT_FDCWD, store->ready);
    for (const char *name; ready && (name = folder_next(ready));)
        any_left |= !remove_if_unused(store, ready, name, days);
    return any_left;
}
