/* Workspace disks: folders that hold workspace/, home/ and tmp/. Their content is untrusted, so no link is followed. */
#pragma once
#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* Ends the name of a disk that is being made or deleted. No workspace's name has a dot. */
#define DISK_UNFINISHED ".unfinished"

/* Makes the folder for disks, and clears what an earlier host was making or deleting when it ended. */
bool disks_prepare(const char *folder, GError **error);

/* Makes the disk, whole or not at all, with a copy of `home` (if that exists) as its home folder. */
bool disk_create(const char *path, const char *home, GError **error);
bool disk_delete(const char *path, GError **error);

/* Lets the owner into the three folders again. With one shut, no command could start to mend it. */
void disk_unlock(const char *path);

/* Bytes that its files take up. A folder whose mode shuts its owner out is opened for a moment. */
int64_t disk_measure(const char *path);

/* Bytes in files that have no name, but that the workspace with this guest still holds open. */
int64_t disk_measure_unlinked(const char *path, pid_t guest);

/* The size is kept beside the workspace's folders while it sleeps. */
void disk_remember_size(const char *path, int64_t bytes);
int64_t disk_recall_size(const char *path);

/* Bytes free on the file system that holds the path. */
int64_t disk_free_bytes(const char *path);
