/* Reading folders whose content is untrusted, so no link is followed. */
#pragma once
#include <dirent.h>
#include <glib.h>
#include <stdbool.h>

#include "base/wait.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(DIR, closedir)

DIR *folder_open(int parent_fd, const char *name);

/* Skips "." and "..". NULL at the end. */
const char *folder_next(DIR *folder);

/* For a folder that many will use, which a power cut must not leave with empty files. Sets errno on failure. */
bool folder_flush_and_rename(const char *from, const char *to);

/* Makes `to` as a copy of `from`, which nothing may be writing to. Keeps modes, times and hard links, shares blocks
 * where the file system can, and leaves out sockets and pipes. Fails with ERROR_DISK_FULL before it would leave less
 * than `min_free_bytes`. */
bool folder_copy(const char *from, const char *to, int64_t min_free_bytes, Wait wait, GError **error);
