/* The base store: a folder of bases (NAME), which are disks that no sandbox will use again, and of their spares
 * (NAME.ID). One caller at a time changes it; any number may take from it meanwhile. */
#pragma once
#include <jansson.h>

#include "base/wait.h"

/* Moves the disk of a workspace that is not awake into the store, and measures it. A name is never used twice. */
bool base_store_seal(const char *store, const char *base, const char *disk, int64_t *bytes, GError **error);

typedef struct {
    const char *base;
    size_t spares;
    int64_t min_free_bytes;
    void (*prepare)(void *data, const char *disk); /* called for each new copy, before anyone can take it */
    void *data;
} Stock;

/* Makes or deletes spares until there are so many. */
bool base_store_stock(const char *store, const Stock *stock, Wait wait, GError **error);

/* Deletes a base and its spares. A missing one is no error. */
bool base_store_drop(const char *store, const char *base, GError **error);

/* {BASE: its number of spares} */
json_t *base_store_list(const char *store);

/* Makes `disk` by renaming a spare, else by copying the base. */
bool base_store_take(const char *store, const char *base, const char *disk, int64_t min_free_bytes, Wait wait,
                     GError **error);
/* The same, and leaves the spares alone. */
bool base_store_copy(const char *store, const char *base, const char *disk, int64_t min_free_bytes, Wait wait,
                     GError **error);
