/* Workspace disks: folders that hold workspace/, home/ and tmp/. Their content is untrusted, so no link is followed. */
#pragma once
#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* Ends the name of a disk that is being made or deleted. No workspace's name has a dot. */
#define DISK_UNFINISHED ".unfinished"

/* Growth that is let pass where there should be none, since deleting files writes too: a log, git's index. */
#define DISK_SLACK_BYTES ((int64_t)2 << 20)

/* Makes the folder for disks, and clears what an earlier host was making or deleting when it ended. */
bool disks_prepare(const char *folder, GError **error);

/* Makes the disk, whole or not at all, with a copy of `home` (if that exists) as its home folder. */
bool disk_create(const char *path, const char *home, GError **error);
bool disk_delete(const char *path, GError **error);

/* Lets the owner into the three folders again. Otherwise no command could start, not even chmod. */
void disk_unlock(const char *path);

typedef struct {
    int64_t bytes, files;
} DiskUsage;

/* What its files take up. A folder that its owner may not read is made readable for a moment. */
DiskUsage disk_measure(const char *path);

/* Bytes in files that have no name, but that the workspace with this guest still holds open. */
int64_t disk_measure_unlinked(const char *path, pid_t guest);

/* The size is kept beside the workspace's folders while it sleeps. */
void disk_remember_size(const char *path, int64_t bytes);
int64_t disk_recall_size(const char *path);

typedef struct {
    int64_t free_bytes;
    int64_t bytes_per_inode; /* the file system's size over its inodes; 0 if it has no fixed number */
    int64_t usable_bytes;    /* the free bytes, or fewer if a smaller share of the inodes is free */
} DiskSpace;

/* Of the file system that holds the path. */
DiskSpace disk_space(const char *path);
