#include "git/forge/pictures.h"

#include "base/error.h"
#include "base/regex.h"
#include "git/forge/driver.h"

static void picture_free(void *data)
{
    ForgePicture *picture = data;
    g_free(picture->name);
    g_bytes_unref(picture->png);
    g_free(picture->url);
    g_free(picture);
}

GPtrArray *forge_pictures_new(void)
{
    return g_ptr_array_new_with_free_func(picture_free);
}

void forge_pictures_take(GPtrArray *pictures, const char *label, GBytes *png)
{
    ForgePicture picture = {g_strconcat(FORGE_PICTURE_PREFIX, label, ".png", NULL), .png = png};
    g_ptr_array_add(pictures, g_memdup2(&picture, sizeof picture));
}

bool forge_set_pictures(ForgeItem item, const char *branch, GPtrArray *pictures, Wait wait, GError **error)
{
    if (!item.forge->driver->set_pictures(item, branch, pictures, wait, error))
        return false;
    /* Each goes into Markdown as it is. */
    for (guint i = 0; i < pictures->len; i++)
        if (!g_regex_match(REGEX("\\Ahttps?://[^\\s()<>]+\\z", 0), ((ForgePicture *)pictures->pdata[i])->url, 0, NULL))
            return fail(error, ERROR_FAILED, "%s gave no usable address for a picture", item.forge->driver->title);
    return true;
}
