/* A backup's file: a plain tar archive, which can be opened and checked without Thimble. */
#pragma once
#include <jansson.h>

#include "base/wait.h"

/* Its members. The last three have the same names in the service's folder. */
#define BACKUP_NOTE "backup.json" /* {"format", "version", "created_ms", "unsaved"} */
#define BACKUP_SUMS "SHA256SUMS"  /* of every other file, as sha256sum writes them */
#define BACKUP_STORE "thimble.db"
#define BACKUP_SAVED "saved"
#define BACKUP_FILES "files"

enum { BACKUP_FORMAT = 1 };

/* Whether a name in BACKUP_SAVED or BACKUP_FILES is a finished file, and not one on its way. */
typedef bool (*NameFilter)(const char *name);

/* The sorted paths "FOLDER/NAME" beneath `root`; none if the folder is missing. `filter` may be NULL. */
GPtrArray *archive_list(const char *root, const char *folder, NameFilter filter, GError **error);

/* Writes the new file `path`, mode 0600, and compares it with its sources. `files`, which never change, are read in
 * `files_root`, and all else in `stage`. */
bool archive_write(const char *path, const char *stage, const char *files_root, const GPtrArray *files, Wait wait,
                   GError **error);

/* Unpacks into an empty folder, checks every file, and returns the note. */
json_t *archive_unpack(int fd, const char *folder, Wait wait, GError **error);
