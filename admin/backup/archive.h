/* A backup's file: a plain tar archive, which can be opened and checked without Thimble. thimble-tar does the work. */
#pragma once
#include <jansson.h>

#include "base/wait.h"

/* Its members. The last three have the same names in the service's folder. */
#define BACKUP_MANIFEST "backup.json" /* {"format", "version", "created_ms", "unsaved"} */
#define BACKUP_SUMS "SHA256SUMS"      /* of every other file, as sha256sum writes them */
#define BACKUP_STORE "thimble.db"
#define BACKUP_SAVED "saved"
#define BACKUP_FILES "files"

enum { BACKUP_FORMAT = 1 };

/* Whether to list a name. */
typedef bool (*NameFilter)(const char *name);

/* The sorted paths "FOLDER/NAME" beneath `root`; none if the folder is missing. `filter` may be NULL. */
GPtrArray *archive_list(const char *root, const char *folder, NameFilter filter, GError **error);

typedef struct {
    const char *stage;              /* holds the manifest, the store and `saved` */
    const char *files_root;         /* holds `files`, which never change and so need no copy */
    const GPtrArray *saved, *files; /* as archive_list gives them */
} ArchiveSources;

/* Writes the new file `path`, mode 0600, and checks it by reading it back from the disk. */
G_GNUC_WARN_UNUSED_RESULT
bool archive_create(const char *path, const ArchiveSources *sources, Wait wait, GError **error);

/* Extracts the store, the saved work and the files into an empty folder, checks them, and returns the manifest. After
 * a failure the caller removes the folder. */
json_t *archive_extract(int fd, const char *folder, Wait wait, GError **error);
