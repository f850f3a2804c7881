/* On GitLab pictures are the project's uploads. A Developer can neither list nor delete those. */
#include <string.h>

#include "base/error.h"
#include "base/json.h"
#include "git/forge/gitlab.h"

static const ForgeCall CALL_UPLOAD = {"POST", GITLAB_PROJECT "/uploads", .doing = "uploading a picture"},
                       CALL_REMOVE = {"DELETE", GITLAB_PROJECT "/uploads/{path}", "deleting a picture",
                                      .repeatable = true};

#define UPLOADS "/uploads/"

/* GitLab serves an uploaded image to whoever has its address, unless a project that is not public says otherwise. */
static bool check_guarded(ForgeItem item, Wait wait, GError **error)
{
    g_autoptr(ForgeRepository) now = forge_repository(item.forge, item.repo, wait, error);
    json_auto_t *project = now ? gitlab_known_project(item.forge, item.repo, wait, error) : NULL;
    if (!project || now->is_public)
        return project != NULL;
    if (gitlab_project_is(project, "public"))
        return fail(error, ERROR_PERMISSION_DENIED,
                    "anyone could open an upload of this public project, though its code is for members only" NEXT_STEP
                    "Look at the pictures in this thread, to which the description links.");
    return json_get_bool(project, "enforce_auth_checks_on_uploads", true) ||
           fail(error, ERROR_PERMISSION_DENIED,
                "GitLab would show an upload of this project to anyone who has its address" NEXT_STEP
                "A Maintainer can switch on \"Require authentication to view media files\" in the project's general "
                "settings. Until then, the description links to the pictures in this thread.");
}

/* The address is the one within the project, which outlasts a rename. */
static bool upload(ForgeItem item, ForgePicture *picture, Wait wait, GError **error)
{
    json_auto_t *made = picture_post_form(item, rest_request(item, &CALL_UPLOAD), "file", picture, wait, error);
    picture->url = made ? rest_text(made, "url") : NULL;
    return made != NULL;
}

static bool remove_upload(ForgeItem item, const char *url, GError **left, Wait wait, GError **error)
{
    ForgeRequest request = rest_request(item, &CALL_REMOVE);
    request.item = url + strlen(UPLOADS);
    g_autoptr(ForgeReply) reply = forge_send_scoped(item.forge, &request, SCOPE_PULLS, wait, error);
    if (reply && reply->status == 403 && !*left)
        fail(left, ERROR_PERMISSION_DENIED,
             "a picture has left the description, but GitLab keeps its file, %s: %s" NEXT_STEP
             "Only a Maintainer can delete an upload. Whoever can read the project and has that address can still open "
             "it.",
             url, reply->message);
    return reply && (reply->status == 204 || reply->status == 403 || reply->status == 404 ||
                     forge_fail(item.forge, &request, reply, error));
}

/* Gives the upload to the picture that it holds, if that is still wanted. */
static bool claim(GPtrArray *pictures, const char *url)
{
    for (guint i = 0; i < pictures->len; i++) {
        ForgePicture *picture = pictures->pdata[i];
        if (!picture->url && g_str_equal(picture->name, strrchr(url, '/') + 1))
            return (picture->url = g_strdup(url)) != NULL;
    }
    return false;
}

bool gitlab_set_pictures(ForgeItem item, ForgePictures *pictures, Wait wait, GError **error)
{
    for (const char *const *url = pictures->held; *url; url++)
        if (g_str_has_prefix(*url, UPLOADS) && !claim(pictures->wanted, *url) &&
            !remove_upload(item, *url, &pictures->left, wait, error))
            return false;
    bool is_guarded = false;
    for (guint i = 0; i < pictures->wanted->len; i++) {
        ForgePicture *picture = pictures->wanted->pdata[i];
        if (!picture->url &&
            !((is_guarded = is_guarded || check_guarded(item, wait, error)) && upload(item, picture, wait, error)))
            return false;
    }
    return true;
}
