/* Putting a backup in place of the service's folder, in one step. A running service closes, then reopens. */
#pragma once
#include <jansson.h>

#include "base/wait.h"

typedef struct {
    const char *state_dir, *path;
    const json_t *environment; /* Thimble's variables */
    bool only_check;
    bool with_access; /* also what was revoked since the backup */
    void (*on_drain)(int64_t seconds);
    Wait wait;
} RestoreRequest;

/* {"created_ms", "version", "unsaved"} of the backup. Where they apply, "withheld" or "brought_back" list access as
 * widening_withhold does, and "locked" is the error for values that the store key does not open. After a restore also
 * {"stopped", "forgotten": counts of threads, "replaced", "disks": the folders that hold what was there, or null,
 * "service": "running", "absent" or "lost"}. A failure has changed nothing. */
json_t *backup_restore(const RestoreRequest *request, GError **error);

/* Removes what a killed restore unpacked. Does nothing while a restore is running. */
void restore_remove_leftovers(const char *state_dir);
