/* Keeps min_free_disk_mb free on the file system of the disks, which the store may share.
 *
 * Free space is instant to read, but does not say who took it, and a fast writer fills the rest while a disk is being
 * measured. So below the minimum, each time that a little more goes, all commands are paused, the disks are measured,
 * and the commands that made theirs grow are ended. */
#pragma once
#include "workspace/host/limiter.h"

typedef struct {
    const char *folder;
    bool is_low;
    int64_t most_free; /* since the disks were last measured */
} FreeSpace;

/* `limiters` are those of the awake workspaces. Returns the seconds until the next check is due. */
double free_space_check(FreeSpace *space, const GPtrArray *limiters);
