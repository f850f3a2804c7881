#include "workspace/host/blank.h"

#include <stdio.h>
#include <sys/stat.h>

#include "base/lock.h"
#include "base/task.h"
#include "workspace/host/disk.h"
#include "workspace/host/priority.h"

struct Blank {
    char *path, *home;
    pthread_mutex_t lock;
    enum { UNWANTED, WANTED, MAKING, READY } state;
    struct stat model; /* the home folder that it is a copy of */
    Task *task;
};

Blank *blank_new(const char *path, const char *home)
{
    Blank *blank = g_new(Blank, 1);
    *blank = (Blank){.path = g_strdup(path), .home = g_strdup(home), .lock = PTHREAD_MUTEX_INITIALIZER};
    return blank;
}

void blank_free(Blank *blank)
{
    task_join(blank->task);
    disk_delete(blank->path, NULL);
    g_free(blank->path);
    g_free(blank->home);
    g_free(blank);
}

/* An install replaces the whole folder. */
static bool is_current(const Blank *blank)
{
    struct stat now;
    return stat(blank->home, &now) == 0 && now.st_ino == blank->model.st_ino &&
           now.st_ctim.tv_sec == blank->model.st_ctim.tv_sec && now.st_ctim.tv_nsec == blank->model.st_ctim.tv_nsec;
}

static bool take_waiting(Blank *blank, const char *disk)
{
    HOLD(&blank->lock);
    bool taken = blank->state == READY && is_current(blank) && rename(blank->path, disk) == 0;
    if (blank->state != MAKING)
        blank->state = WANTED;
    return taken;
}

bool blank_take(Blank *blank, const char *disk, GError **error)
{
    return take_waiting(blank, disk) || disk_create(disk, blank->home, error);
}

static void make(void *data)
{
    Blank *blank = data;
    priority_lower_thread();
    struct stat model;
    bool made =
        stat(blank->home, &model) == 0 && disk_delete(blank->path, NULL) && disk_create(blank->path, blank->home, NULL);
    HOLD(&blank->lock);
    blank->state = made ? READY : UNWANTED;
    if (made)
        blank->model = model;
}

void blank_replace(Blank *blank)
{
    HOLD(&blank->lock);
    if (blank->state != WANTED)
        return;
    task_join(blank->task);
    blank->task = task_start(make, blank, NULL);
    blank->state = blank->task ? MAKING : UNWANTED;
}
