#include "workspace/host/empty_disk.h"

#include <stdio.h>
#include <sys/stat.h>

#include "base/lock.h"
#include "base/task.h"
#include "workspace/host/disk.h"
#include "workspace/host/priority.h"

struct EmptyDisk {
    char *path, *home;
    pthread_mutex_t lock;
    enum { UNWANTED, WANTED, MAKING, READY } state;
    struct stat model; /* the home folder that it is a copy of */
    Task *task;
};

EmptyDisk *empty_disk_new(const char *path, const char *home)
{
    EmptyDisk *empty = g_new(EmptyDisk, 1);
    *empty = (EmptyDisk){.path = g_strdup(path), .home = g_strdup(home), .lock = PTHREAD_MUTEX_INITIALIZER};
    return empty;
}

void empty_disk_free(EmptyDisk *empty)
{
    task_join(empty->task);
    disk_delete(empty->path, NULL);
    g_free(empty->path);
    g_free(empty->home);
    g_free(empty);
}

/* An install replaces the whole folder. */
static bool is_current(const EmptyDisk *empty)
{
    struct stat now;
    return stat(empty->home, &now) == 0 && now.st_ino == empty->model.st_ino &&
           now.st_ctim.tv_sec == empty->model.st_ctim.tv_sec && now.st_ctim.tv_nsec == empty->model.st_ctim.tv_nsec;
}

static bool take_waiting(EmptyDisk *empty, const char *disk)
{
    HOLD(&empty->lock);
    bool taken = empty->state == READY && is_current(empty) && rename(empty->path, disk) == 0;
    if (empty->state != MAKING)
        empty->state = WANTED;
    return taken;
}

bool empty_disk_take(EmptyDisk *empty, const char *disk, GError **error)
{
    return take_waiting(empty, disk) || disk_create(disk, empty->home, error);
}

static void make(void *data)
{
    EmptyDisk *empty = data;
    priority_lower_thread();
    struct stat model;
    bool made =
        stat(empty->home, &model) == 0 && disk_delete(empty->path, NULL) && disk_create(empty->path, empty->home, NULL);
    HOLD(&empty->lock);
    empty->state = made ? READY : UNWANTED;
    if (made)
        empty->model = model;
}

void empty_disk_replace(EmptyDisk *empty)
{
    HOLD(&empty->lock);
    if (empty->state != WANTED)
        return;
    task_join(empty->task);
    empty->task = task_start(make, empty, NULL);
    empty->state = empty->task ? MAKING : UNWANTED;
}
