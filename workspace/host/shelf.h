/* The shelf: a folder of bases (NAME), which are disks that no sandbox will use again, and of their spares (NAME.ID).
 * One caller at a time changes it; any number may take from it meanwhile. */
#pragma once
#include <jansson.h>

#include "base/wait.h"

/* Moves the disk of a workspace that is not awake onto the shelf, and measures it. A name is never used twice. */
bool shelf_seal(const char *shelf, const char *base, const char *disk, int64_t *bytes, GError **error);

/* Makes or deletes spares until there are so many. */
bool shelf_stock(const char *shelf, const char *base, size_t spares, Wait wait, GError **error);

/* Deletes a base and its spares. A missing one is no error. */
bool shelf_drop(const char *shelf, const char *base, GError **error);

/* {BASE: its number of spares} */
json_t *shelf_list(const char *shelf);

/* Makes `disk` by renaming a spare, else by copying the base. */
bool shelf_take(const char *shelf, const char *base, const char *disk, Wait wait, GError **error);
