#include <string.h>

#include "base/error.h"
#include "base/json.h"
#include "base/text.h"
#include "git/forge/client.h"

/* Gitea's titles hold 255 characters, its draft mark included. */
enum { MAX_TITLE = 250, MAX_BODY = 65536, PAGE_SIZE = 50, MAX_PAGES = 100 };

static json_t *describe_pull(const json_t *pull, bool existed)
{
    bool marked = g_str_has_prefix(json_get_text(pull, "title", ""), GITEA_DRAFT_MARK);
    return json_pack("{s:I, s:s, s:b, s:b}", "number", (json_int_t)json_get_int(pull, "number", 0), "url",
                     json_get_text(pull, "html_url", ""), "draft", json_get_bool(pull, "draft", marked), "existed",
                     existed);
}

/* A fork may have a branch of the same name. */
static bool has_head(const json_t *pull, ForgeRepo repo, const char *branch)
{
    const json_t *head = json_object_get(pull, "head");
    return g_str_equal(json_get_text(head, "ref", ""), branch) &&
           json_get_int(json_object_get(head, "repo"), "id", 0) == repo.id;
}

static char *open_pulls_query(const Forge *forge, ForgeRepo repo, const char *branch, int page)
{
    if (forge->gitea)
        return g_strdup_printf("state=open&limit=%d&page=%d", PAGE_SIZE, page);
    g_autofree char *escaped = g_uri_escape_string(branch, NULL, FALSE);
    return g_strdup_printf("state=open&head=%.*s:%s&per_page=%d&page=%d", (int)strcspn(repo.name, "/"), repo.name,
                           escaped, PAGE_SIZE, page);
}

/* Leaves `*found` NULL if there is none. Gitea cannot filter by head, and may cap a page below what was asked. */
static bool find_open_pull(Forge *forge, ForgeRepo repo, const char *branch, json_t **found, Wait wait, GError **error)
{
    for (int page = 1; page <= MAX_PAGES; page++) {
        g_autofree char *query = open_pulls_query(forge, repo, branch, page);
        ForgeRequest request = {.call = CALL_LIST_PULLS, .repo = repo, .query = query};
        g_autoptr(ForgeReply) reply = forge_send_scoped(forge, &request, SCOPE_PULLS, wait, error);
        if (!reply)
            return false;
        if (!forge_reply_ok(reply))
            return forge_fail(forge, &request, reply, error);
        for (size_t i = 0; i < json_array_size(reply->json); i++) {
            if (has_head(json_array_get(reply->json, i), repo, branch)) {
                *found = describe_pull(json_array_get(reply->json, i), true);
                return true;
            }
        }
        if (json_array_size(reply->json) == 0)
            break;
    }
    return true;
}

static json_t *create_pull(Forge *forge, ForgeRepo repo, const ForgePull *pull, Wait wait, GError **error)
{
    g_autofree char *title = g_strconcat(forge->gitea ? GITEA_DRAFT_MARK : "", pull->title, NULL);
    json_auto_t *body = json_pack("{s:o, s:o, s:o, s:o}", "title", json_text(title), "head", json_text(pull->head),
                                  "base", json_text(pull->base), "body", json_text(pull->body ? pull->body : ""));
    if (!forge->gitea)
        json_object_set_new(body, "draft", json_true());
    ForgeRequest request = {.call = CALL_CREATE_PULL, .repo = repo, .body = body};
    g_autoptr(ForgeReply) reply = forge_send_scoped(forge, &request, SCOPE_PULLS, wait, error);
    if (reply && reply->status == 422 && strstr(reply->message, "Draft pull requests are not supported")) {
        json_object_del(body, "draft");
        forge_reply_free(reply);
        reply = forge_send_scoped(forge, &request, SCOPE_PULLS, wait, error);
    }
    if (!reply)
        return NULL;
    if (forge_reply_ok(reply))
        return describe_pull(reply->json, false);
    forge_fail(forge, &request, reply, error);
    if (strstr(reply->message, "No commits between"))
        fail_next_step(error, "Push a commit that the base branch lacks, then open the pull request.");
    return NULL;
}

static bool check_length(const char *what, const char *text, long most, GError **error)
{
    g_autofree char *valid = g_utf8_make_valid(text ? text : "", -1);
    long length = g_utf8_strlen(valid, -1);
    return length <= most ||
           fail(error, ERROR_TOO_LARGE, "a pull request's %s holds at most %ld characters, and this one has %ld", what,
                most, length);
}

json_t *forge_open_pull(Forge *forge, ForgeRepo repo, const ForgePull *pull, Wait wait, GError **error)
{
    if (text_is_empty(pull->title))
        return or_null(fail(error, ERROR_INVALID, "a pull request needs a title"));
    if (!check_length("title", pull->title, MAX_TITLE, error) || !check_length("body", pull->body, MAX_BODY, error))
        return NULL;
    json_auto_t *repository = forge_repository(forge, repo, wait, error);
    if (!repository)
        return NULL;
    ForgeRepo current = {json_get_text(repository, "full_name", ""), json_get_int(repository, "id", 0)};
    json_t *result = NULL;
    if (!find_open_pull(forge, current, pull->head, &result, wait, error) || result)
        return result;

    g_autoptr(GError) refusal = NULL;
    result = create_pull(forge, current, pull, wait, &refusal);
    /* Another request may have won the race, or ours took effect and its answer was lost. */
    if (!result && !error_is(refusal, ERROR_RATE_LIMITED))
        find_open_pull(forge, current, pull->head, &result, wait, NULL);
    return result ? result : or_null(fail_take(error, &refusal));
}
