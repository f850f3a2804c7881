/* On Gitea pictures are the pull request's attachments. */
#include "base/json.h"
#include "git/forge/pictures.h"
#include "git/forge/rest.h"

#define ASSETS "/repos/{repo}/issues/{number}/assets"

static const ForgeCall CALL_LIST = {"GET", ASSETS, .doing = "listing attachments"},
                       CALL_ATTACH = {"POST", ASSETS, .doing = "attaching a picture"},
                       CALL_REMOVE = {"DELETE", ASSETS "/{item}", "removing a picture", .repeatable = true};

static bool attach(ForgeItem item, ForgePicture *picture, Wait wait, GError **error)
{
    g_autofree char *query = g_strconcat("name=", picture->name, NULL);
    ForgeRequest request = rest_request(item, &CALL_ATTACH);
    request.query = query;
    json_auto_t *asset = picture_post_form(item, request, "attachment", picture, wait, error);
    picture->url = asset ? rest_text(asset, "browser_download_url") : NULL;
    return asset != NULL;
}

static bool remove_asset(ForgeItem item, const json_t *asset, Wait wait, GError **error)
{
    g_autofree char *id = g_strdup_printf("%" G_GINT64_FORMAT, json_get_int(asset, "id", 0));
    ForgeRequest request = rest_request(item, &CALL_REMOVE);
    request.item = id;
    g_autoptr(ForgeReply) reply = forge_send_scoped(item.forge, &request, SCOPE_PULLS, wait, error);
    return reply && (reply->status == 204 || reply->status == 404 || forge_fail(item.forge, &request, reply, error));
}

/* Gives the asset to the picture that it holds, if that still lacks one. */
static bool claim(GPtrArray *pictures, const json_t *asset)
{
    for (guint i = 0; i < pictures->len; i++) {
        ForgePicture *picture = pictures->pdata[i];
        if (!picture->url && g_str_equal(picture->name, json_get_text(asset, "name", ""))) {
            picture->url = rest_text(asset, "browser_download_url");
            return true;
        }
    }
    return false;
}

bool gitea_set_pictures(ForgeItem item, ForgePictures *change, Wait wait, GError **error)
{
    GPtrArray *pictures = change->wanted;
    ForgeRequest request = rest_request(item, &CALL_LIST);
    g_autoptr(ForgeReply) reply = forge_send_scoped(item.forge, &request, SCOPE_PULLS, wait, error);
    if (!reply || reply->status != 200)
        return reply && forge_fail(item.forge, &request, reply, error);
    for (size_t i = 0; i < json_array_size(reply->json); i++) {
        const json_t *asset = json_array_get(reply->json, i);
        const char *name = json_get_text(asset, "name", "");
        bool is_replaced = !change->is_of_review && g_str_has_prefix(name, FORGE_PICTURE_PREFIX) &&
                           !g_str_has_prefix(name, FORGE_PICTURE_PREFIX FORGE_REVIEW_LABEL);
        if (!claim(pictures, asset) && is_replaced && !remove_asset(item, asset, wait, error))
            return false;
    }
    for (guint i = 0; i < pictures->len; i++) {
        ForgePicture *picture = pictures->pdata[i];
        if (!picture->url && !attach(item, picture, wait, error))
            return false;
    }
    return true;
}
