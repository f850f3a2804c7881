/* The temporary folder in which a backup is put together, NAME.partial-XXXXXX. It holds a copy of the store. A running
 * backup locks a file in it, so a folder whose lock is free was left by one that was killed. */
#pragma once
#include <glib.h>

#define STAGE_ARCHIVE "backup.tar" /* the archive's name in it, until that is complete */

typedef struct {
    char *path;
    int lock_fd;
} Stage;

/* Removes what killed backups left beside `backup_path`, under any name, then makes and locks a new folder. */
Stage *stage_new(const char *backup_path, GError **error);

/* Removes the folder. */
void stage_free(Stage *stage);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Stage, stage_free)
