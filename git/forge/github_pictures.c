/* GitHub takes no attachment from an App, so pictures go into a branch of their own. Its one commit has no parent and
 * no other file, so it holds no workflow to run, and a picture that is left out of the next is in no branch's history.
 */
#include "base/json.h"
#include "git/forge/pictures.h"
#include "git/forge/rest.h"

#define DOING "storing a picture"

static const ForgeCall CALL_ADD_BLOB = {"POST", "/repos/{repo}/git/blobs", DOING, .repeatable = true},
                       CALL_ADD_TREE = {"POST", "/repos/{repo}/git/trees", DOING, .repeatable = true},
                       CALL_ADD_COMMIT = {"POST", "/repos/{repo}/git/commits", DOING, .repeatable = true},
                       CALL_ADD_BRANCH = {"POST", "/repos/{repo}/git/refs", DOING, .repeatable = true},
                       CALL_MOVE_BRANCH = {"PATCH", "/repos/{repo}/git/refs/heads/{path}", DOING, .repeatable = true},
                       CALL_DELETE_BRANCH = {"DELETE", "/repos/{repo}/git/refs/heads/{path}", "removing pictures",
                                             .repeatable = true};

static char *add_object(ForgeItem item, ForgeRequest request, Wait wait, GError **error)
{
    request.repo = item.repo;
    json_auto_t *made = rest_write(item.forge, request, SCOPE_WRITE, wait, error);
    return made ? rest_text(made, "sha") : NULL;
}

/* Not as JSON, which is masked: some base64 looks like a token. */
static char *add_blob(ForgeItem item, GBytes *png, Wait wait, GError **error)
{
    g_autofree char *encoded = g_base64_encode(g_bytes_get_data(png, NULL), g_bytes_get_size(png));
    char *text = g_strconcat("{\"encoding\": \"base64\", \"content\": \"", encoded, "\"}", NULL);
    g_autoptr(GBytes) body = g_bytes_new_take(text, strlen(text));
    return add_object(item, (ForgeRequest){&CALL_ADD_BLOB, .bytes = body}, wait, error);
}

static char *add_commit(ForgeItem item, const GPtrArray *pictures, Wait wait, GError **error)
{
    json_auto_t *listing = json_pack("{s:[]}", "tree");
    for (guint i = 0; i < pictures->len; i++) {
        const ForgePicture *picture = pictures->pdata[i];
        g_autofree char *blob = add_blob(item, picture->png, wait, error);
        if (!blob)
            return NULL;
        json_array_append_new(
            json_object_get(listing, "tree"),
            json_pack("{ss ss ss ss}", "path", picture->name, "mode", "100644", "type", "blob", "sha", blob));
    }
    g_autofree char *tree = add_object(item, (ForgeRequest){&CALL_ADD_TREE, .body = listing}, wait, error);
    json_auto_t *commit =
        json_pack("{ss ss? s[]}", "message", "Pictures for a pull request [skip ci]", "tree", tree, "parents");
    return tree ? add_object(item, (ForgeRequest){&CALL_ADD_COMMIT, .body = commit}, wait, error) : NULL;
}

/* GitHub answers 422 both for adding a branch that exists and for changing one that does not. */
static bool point_branch(ForgeItem item, const char *branch, const char *commit, Wait wait, GError **error)
{
    json_auto_t *added = json_pack("{ss+ ss}", "ref", "refs/heads/", branch, "sha", commit);
    ForgeRequest request = {&CALL_ADD_BRANCH, .repo = item.repo, .body = added};
    g_autoptr(ForgeReply) reply = forge_send_scoped(item.forge, &request, SCOPE_WRITE, wait, error);
    if (!reply || forge_reply_ok(reply))
        return reply != NULL;
    if (reply->status != 422 || !strstr(reply->message, "exists"))
        return forge_fail(item.forge, &request, reply, error);
    json_auto_t *moved = json_pack("{ss sb}", "sha", commit, "force", true);
    request = (ForgeRequest){&CALL_MOVE_BRANCH, .repo = item.repo, .item = branch, .body = moved};
    json_auto_t *done = rest_write(item.forge, request, SCOPE_WRITE, wait, error);
    return done != NULL;
}

static bool delete_branch(ForgeItem item, const char *branch, Wait wait, GError **error)
{
    ForgeRequest request = {&CALL_DELETE_BRANCH, .repo = item.repo, .item = branch};
    g_autoptr(ForgeReply) reply = forge_send_scoped(item.forge, &request, SCOPE_WRITE, wait, error);
    return reply && (reply->status == 204 || (reply->status == 422 && strstr(reply->message, "not exist")) ||
                     forge_fail(item.forge, &request, reply, error));
}

bool github_set_pictures(ForgeItem item, ForgePictures *change, Wait wait, GError **error)
{
    GPtrArray *pictures = change->wanted;
    const char *branch = change->branch;
    if (pictures->len == 0)
        return delete_branch(item, branch, wait, error);
    g_autofree char *commit = add_commit(item, pictures, wait, error);
    if (!commit || !point_branch(item, branch, commit, wait, error))
        return false;
    for (guint i = 0; i < pictures->len; i++) {
        ForgePicture *picture = pictures->pdata[i];
        picture->url =
            g_strdup_printf("%s/%s/blob/%s/%s?raw=true", item.forge->url, item.repo.name, commit, picture->name);
    }
    return true;
}
