/* One empty disk, made ahead of time: copying the installation's home folder takes longer than starting a sandbox. */
#pragma once
#include <glib.h>
#include <stdbool.h>

typedef struct EmptyDisk EmptyDisk;

/* `path` is where it waits, on the disks' file system. */
EmptyDisk *empty_disk_new(const char *path, const char *home);
void empty_disk_free(EmptyDisk *empty);

/* As disk_create, but instant if one is waiting. */
bool empty_disk_take(EmptyDisk *empty, const char *disk, GError **error);

/* Makes the next in the background, if one was taken. */
void empty_disk_replace(EmptyDisk *empty);
