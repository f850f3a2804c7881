/* Taking a backup. The command does it, since the packaged service cannot write outside its state folder. */
#pragma once
#include <jansson.h>

#include "base/wait.h"

typedef struct {
    const char *state_dir;
    const char *path; /* a new file, or a folder for one */
    /* Calls the route backup.prepare. */
    json_t *(*prepare)(void *data, GError **error);
    void *data;
    Wait wait;
} BackupRequest;

/* {"path", "bytes", "files", "saved_work": counts, "unsaved": [{"thread", "problem"}]}. A failure leaves no file. */
json_t *backup_take(const BackupRequest *request, GError **error);

/* Removes the files and saved work that a killed service was still writing, which backups skip. Call it with the
 * service's folder locked, before any work starts. */
void backup_remove_temporary_files(const char *state_dir);
