#include "screenshots/tiles.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/fd.h"
#include "screenshots/protocol.h"

bool tiles_begin(const char *name, GError **error)
{
    if (!*name || name[strspn(name, "abcdefghijklmnopqrstuvwxyz")])
        return fail(error, ERROR_INVALID, "a picture's name must be lower-case letters");
    if (g_mkdir_with_parents(SHOT_FOLDER, 0700) < 0)
        return fail_errno(error, errno, "making " SHOT_FOLDER);
    for (int number = 1; number <= SHOT_MAX_TILES; number++) {
        g_autofree char *path = g_strdup_printf(SHOT_TILE_PATH, name, number);
        unlink(path);
    }
    return true;
}

bool tiles_save(const char *name, int number, GBytes *png, GError **error)
{
    g_autofree char *path = g_strdup_printf(SHOT_TILE_PATH, name, number);
    return g_file_set_contents_full(path, g_bytes_get_data(png, NULL), (gssize)g_bytes_get_size(png),
                                    G_FILE_SET_CONTENTS_NONE, 0600, error);
}

static Picture *load_tile(const char *path, GError **error)
{
    g_autoptr(GBytes) png = file_read(path, SHOT_MAX_TILE_BYTES, error);
    return png ? picture_decode(png, error) : NULL;
}

Picture *tiles_load(const char *name, int most, GError **error)
{
    g_autofree char *first = g_strdup_printf(SHOT_TILE_PATH, name, 1);
    g_autoptr(Picture) whole = load_tile(first, error);
    for (int number = 2; whole && number <= most; number++) {
        g_autofree char *path = g_strdup_printf(SHOT_TILE_PATH, name, number);
        if (access(path, F_OK) < 0)
            break;
        g_autoptr(Picture) tile = load_tile(path, error);
        if (!tile)
            return NULL;
        int top = whole->height;
        whole->height += tile->height;
        whole->pixels = g_realloc_n(whole->pixels, (size_t)whole->width * (size_t)whole->height, 3);
        picture_paste(whole, tile, 0, top);
    }
    return g_steal_pointer(&whole);
}
