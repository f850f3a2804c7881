/* Writing and reading a backup's tar file. Only thimble-tar links this, which keeps libarchive and the libraries that
 * it loads out of the service's memory. */
#pragma once
#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* Writes the members `names`, then BACKUP_SUMS. A name that ends in "/" is a folder. Those in BACKUP_FILES are read
 * beneath `files_root`, and left out if they have just been deleted; the others are read beneath `stage`. */
G_GNUC_WARN_UNUSED_RESULT
bool tar_write(int fd, const char *stage, const char *files_root, const char *const *names, GError **error);

/* Checks every member's name, type and checksum, and extracts into the empty folder `folder_fd` unless that is -1.
 * The archive is untrusted: one that is not a whole backup fails with ERROR_INVALID, and one whose files come to more
 * than `free_bytes` with ERROR_DISK_FULL. After a failure the caller empties the folder. */
G_GNUC_WARN_UNUSED_RESULT
bool tar_read(int fd, int folder_fd, uint64_t free_bytes, GError **error);
