#include "git/forge/pictures.h"

#include "base/error.h"
#include "base/regex.h"
#include "base/text.h"
#include "git/forge/rest.h"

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

bool forge_set_pictures(ForgeItem item, ForgePictures *change, Wait wait, GError **error)
{
    GPtrArray *pictures = change->wanted;
    if (!item.forge->driver->set_pictures(item, change, wait, error))
        return false;
    /* Each goes into Markdown as it is. */
    for (guint i = 0; i < pictures->len; i++)
        if (!g_regex_match(REGEX("\\A(?:https?://|/uploads/)[^\\s()<>]+\\z", 0),
                           ((ForgePicture *)pictures->pdata[i])->url, 0, NULL))
            return fail(error, ERROR_FAILED, "%s gave no usable address for a picture", item.forge->driver->title);
    return true;
}

json_t *picture_post_form(ForgeItem item, ForgeRequest request, const char *field, const ForgePicture *picture,
                          Wait wait, GError **error)
{
    g_autofree char *boundary = text_random_hex(16);
    g_autofree char *type = g_strconcat("multipart/form-data; boundary=", boundary, NULL);
    GString *form = g_string_new(NULL);
    g_string_printf(form,
                    "--%s\r\nContent-Disposition: form-data; name=\"%s\"; filename=\"%s\"\r\n"
                    "Content-Type: image/png\r\n\r\n",
                    boundary, field, picture->name);
    g_string_append_len(form, g_bytes_get_data(picture->png, NULL), (gssize)g_bytes_get_size(picture->png));
    g_string_append_printf(form, "\r\n--%s--\r\n", boundary);
    g_autoptr(GBytes) body = g_string_free_to_bytes(form);
    request.bytes = body;
    request.content_type = type;
    return rest_write(item.forge, request, SCOPE_PULLS, wait, error);
}
