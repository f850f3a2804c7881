#include "workspace/host/base_store.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/fd.h"
#include "base/text.h"
#include "workspace/host/disk.h"
#include "workspace/host/folder.h"

/* The paths of a base's spares. */
static GPtrArray *find_spares(const char *store, const char *base)
{
    GPtrArray *spares = g_ptr_array_new_with_free_func(g_free);
    g_autofree char *prefix = g_strconcat(base, ".", NULL);
    g_autoptr(DIR) folder = folder_open(AT_FDCWD, store);
    for (const char *name; folder && (name = folder_next(folder));)
        if (g_str_has_prefix(name, prefix) && !g_str_has_suffix(name, DISK_UNFINISHED))
            g_ptr_array_add(spares, g_build_filename(store, name, NULL));
    return spares;
}

static bool flush_and_rename(const char *from, const char *to, GError **error)
{
    return folder_flush_and_rename(from, to) || fail_errno(error, errno, "keeping a base's disk");
}

bool base_store_seal(const char *store, const char *base, const char *disk, int64_t *bytes, GError **error)
{
    g_autofree char *path = g_build_filename(store, base, NULL);
    *bytes = disk_measure(disk).bytes;
    disk_remember_size(disk, *bytes);
    return flush_and_rename(disk, path, error);
}

static bool add_spare(const char *store, const Stock *stock, Wait wait, GError **error)
{
    g_autofree char *path = g_build_filename(store, stock->base, NULL);
    g_autofree char *id = text_random_hex(6);
    g_autofree char *spare = g_strconcat(path, ".", id, NULL);
    g_autofree char *unfinished = g_strconcat(spare, DISK_UNFINISHED, NULL);
    if (folder_copy(path, unfinished, stock->min_free_bytes, wait, error)) {
        stock->prepare(stock->data, unfinished);
        if (flush_and_rename(unfinished, spare, error))
            return true;
    }
    file_remove_tree(AT_FDCWD, unfinished, NULL);
    return false;
}

bool base_store_stock(const char *store, const Stock *stock, Wait wait, GError **error)
{
    g_autoptr(GPtrArray) present = find_spares(store, stock->base);
    for (size_t i = stock->spares; i < present->len; i++)
        if (!disk_delete(present->pdata[i], error))
            return false;
    for (size_t i = present->len; i < stock->spares; i++)
        if (!add_spare(store, stock, wait, error))
            return false;
    return true;
}

bool base_store_drop(const char *store, const char *base, GError **error)
{
    g_autofree char *path = g_build_filename(store, base, NULL);
    return base_store_stock(store, &(Stock){.base = base}, wait_forever(NULL), error) && disk_delete(path, error);
}

json_t *base_store_list(const char *store)
{
    json_t *bases = json_object();
    g_autoptr(DIR) folder = folder_open(AT_FDCWD, store);
    for (const char *name; folder && (name = folder_next(folder));) {
        g_autoptr(GPtrArray) spares = strchr(name, '.') ? NULL : find_spares(store, name);
        if (spares)
            json_object_set_new(bases, name, json_integer(spares->len));
    }
    return bases;
}

bool base_store_take(const char *store, const char *base, const char *disk, int64_t min_free_bytes, Wait wait,
                     GError **error)
{
    /* Of those who rename one spare at once, one succeeds. */
    g_autoptr(GPtrArray) spares = find_spares(store, base);
    for (size_t i = 0; i < spares->len; i++)
        if (rename(spares->pdata[i], disk) == 0)
            return true;
    return base_store_copy(store, base, disk, min_free_bytes, wait, error);
}

bool base_store_copy(const char *store, const char *base, const char *disk, int64_t min_free_bytes, Wait wait,
                     GError **error)
{
    g_autofree char *path = g_build_filename(store, base, NULL);
    g_autofree char *unfinished = g_strconcat(disk, DISK_UNFINISHED, NULL);
    /* A base loses its name before its first file, so one that still has it was whole throughout the copy. */
    if (file_remove_tree(AT_FDCWD, unfinished, error) && folder_copy(path, unfinished, min_free_bytes, wait, error) &&
        ((access(path, F_OK) == 0 && rename(unfinished, disk) == 0) || fail_errno(error, errno, "copying a base")))
        return true;
    file_remove_tree(AT_FDCWD, unfinished, NULL);
    return false;
}
