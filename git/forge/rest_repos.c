/* Users, repositories, links, and opening a pull request. */
#include <string.h>

#include "base/error.h"
#include "base/http/url.h"
#include "base/json.h"
#include "base/text.h"
#include "git/forge/rest.h"

static const ForgeCall CALL_OWN_USER = {"GET", "/user", .doing = "reading the token's user"};
static const ForgeCall CALL_REPOSITORY = {"GET", "/repos/{repo}", .doing = "reading the repository",
                                          .must_exist = true};
/* A 404 here leads to the next call. */
static const ForgeCall CALL_KNOWN_REPOSITORY = {"GET", "/repos/{repo}", .doing = "reading the repository"};
static const ForgeCall CALL_REPOSITORY_BY_ID = {"GET", "/repositories/{id}", .doing = "reading the repository",
                                                .must_exist = true};
static const ForgeCall CALL_LIST_PULLS = {"GET", "/repos/{repo}/pulls", .doing = "listing pull requests",
                                          .must_exist = true};
static const ForgeCall CALL_CREATE_PULL = {"POST", "/repos/{repo}/pulls", .doing = "opening a pull request"};

enum { PAGE_SIZE = 50, MAX_PAGES = 100 };

#define REPO "/(" REST_NAME_PATTERN ")"

/* Gitea's links to a run, which end in /jobs/N, hold no id that its API knows. */
const ForgeLinkForm rest_links[] = {
    {REPO "/(?:issues|pulls?)/" FORGE_NUMBER_PATTERN, .kind = FORGE_LINK_NUMBER},
    {REPO "/commit/([0-9a-f]{7,64})", .kind = FORGE_LINK_COMMIT},
    {REPO "/actions/runs/[0-9]+/job/" FORGE_NUMBER_PATTERN, .kind = FORGE_LINK_JOB},
    {REPO "/actions/runs/" FORGE_NUMBER_PATTERN "(?!/jobs/)", .kind = FORGE_LINK_RUN},
    {0},
};

char *rest_describe_failure(const json_t *json)
{
    GString *words = g_string_new(json_get_text(json, "message", "no explanation"));
    const json_t *errors = json_object_get(json, "errors");
    for (size_t i = 0; i < json_array_size(errors); i++) {
        const json_t *entry = json_array_get(errors, i);
        const char *message = json_get_text(entry, "message", json_string_value(entry));
        if (message)
            g_string_append_printf(words, ": %s", message);
        else
            g_string_append_printf(words, ": %s is %s", json_get_text(entry, "field", "a field"),
                                   json_get_text(entry, "code", "invalid"));
    }
    return g_string_free(words, FALSE);
}

json_t *rest_own_user(Forge *forge, Wait wait, GError **error)
{
    ForgeRequest request = {.call = &CALL_OWN_USER};
    g_autoptr(ForgeReply) reply = forge_send(forge, &request, forge->token, wait, error);
    if (!reply)
        return NULL;
    if (!forge_reply_ok(reply) || !json_get_text(reply->json, "login", NULL))
        return or_null(forge_fail(forge, &request, reply, error));
    return json_incref(reply->json);
}

json_t *rest_identity(const Forge *forge, const json_t *user, const char *name, const char *email, bool *cacheable)
{
    const char *login = json_get_text(user, "login", "");
    int64_t id = json_get_int(user, "id", 0);
    g_autoptr(Url) url = url_parse(forge->url, NULL);
    g_autofree char *no_reply = id ? g_strdup_printf("%" G_GINT64_FORMAT "+%s@users.noreply.%s", id, login, url->host)
                                   : g_strdup_printf("%s@users.noreply.%s", login, url->host);
    /* Without the id the address is a stopgap, so the next call tries again. */
    *cacheable = id != 0;
    return json_pack("{s:s, s:s, s:s}", "login", login, "name", text_is_empty(name) ? login : name, "email",
                     text_is_empty(email) ? no_reply : email);
}

/* On Gitea, a repository that is not private is still hidden with its owner. */
static bool is_public(const json_t *found)
{
    return !json_get_bool(found, "private", true) && !json_get_bool(found, "internal", false) &&
           g_str_equal(json_get_text(json_object_get(found, "owner"), "visibility", "public"), "public");
}

static ForgeRepository *describe_repository(const Forge *forge, const json_t *found, GError **error)
{
    const char *name = json_get_text(found, "full_name", NULL);
    int64_t id = json_get_int(found, "id", 0);
    if (!forge_name_is_valid(forge, name) || id <= 0)
        return or_null(
            fail(error, ERROR_FAILED, "%s described a repository with no usable name or id", forge->driver->title));
    /* Made here, not taken from the reply, so that git's token can go to no other origin. */
    ForgeRepository repository = {id,
                                  g_strdup(name),
                                  g_strdup(json_get_text(found, "default_branch", "main")),
                                  g_strconcat(forge->url, "/", name, ".git", NULL),
                                  is_public(found),
                                  json_get_bool(found, "archived", false),
                                  NULL};
    return g_memdup2(&repository, sizeof repository);
}

static bool is_wanted(const ForgeReply *reply, ForgeRepo repo)
{
    return forge_reply_ok(reply) && (!repo.id || json_get_int(reply->json, "id", 0) == repo.id);
}

ForgeRepository *rest_repository(Forge *forge, ForgeRepo repo, Wait wait, GError **error)
{
    ForgeRequest request = {.call = repo.id ? &CALL_KNOWN_REPOSITORY : &CALL_REPOSITORY, .repo = repo};
    g_autoptr(ForgeReply) reply = forge_send_scoped(forge, &request, SCOPE_METADATA, wait, error);
    if (reply && repo.id && !is_wanted(reply, repo) && (forge_reply_ok(reply) || reply->status == 404)) {
        /* It was renamed or deleted, and another repository may have the name now. */
        request.call = &CALL_REPOSITORY_BY_ID;
        forge_reply_free(reply);
        reply = forge_send_scoped(forge, &request, SCOPE_METADATA, wait, error);
    }
    if (!reply)
        return NULL;
    if (is_wanted(reply, repo))
        return describe_repository(forge, reply->json, error);
    if (reply->status != 404 || !reply->json)
        return or_null(forge_fail(forge, &request, reply, error));
    fail(error, ERROR_NOT_FOUND, "%s has no repository %s that Thimble's credential can see", forge->driver->title,
         repo.name);
    return or_null(fail_next_step(error, repo.id ? "If it was deleted and made anew, an admin can grant it again."
                                                 : "Check the name, and that the credential reaches it."));
}

static ForgeOpenedPull *describe_pull(const Forge *forge, const json_t *pull, bool existed)
{
    const char *prefix = forge->driver->draft_prefix;
    bool marked = prefix && g_str_has_prefix(json_get_text(pull, "title", ""), prefix);
    ForgeOpenedPull opened = {json_get_int(pull, "number", 0), rest_text(pull, "html_url"),
                              json_get_bool(pull, "draft", marked), existed};
    return g_memdup2(&opened, sizeof opened);
}

/* A fork may have a branch of the same name. */
static bool has_head(const json_t *pull, ForgeRepo repo, const char *branch)
{
    const json_t *head = json_object_get(pull, "head");
    return g_str_equal(json_get_text(head, "ref", ""), branch) &&
           json_get_int(json_object_get(head, "repo"), "id", 0) == repo.id;
}

/* Reads on to an empty page, since a server may cap a page below what was asked. */
bool rest_find_pull(Forge *forge, ForgeRepo repo, const char *branch, const char *filter, ForgeOpenedPull **found,
                    Wait wait, GError **error)
{
    for (int page = 1; page <= MAX_PAGES; page++) {
        g_autofree char *query =
            g_strdup_printf("%s&%s=%d&page=%d", filter, forge->driver->page_size_parameter, PAGE_SIZE, page);
        ForgeRequest request = {.call = &CALL_LIST_PULLS, .repo = repo, .query = query};
        g_autoptr(ForgeReply) reply = forge_send_scoped(forge, &request, SCOPE_PULLS, wait, error);
        if (!reply)
            return false;
        if (!forge_reply_ok(reply))
            return forge_fail(forge, &request, reply, error);
        for (size_t i = 0; i < json_array_size(reply->json); i++) {
            if (has_head(json_array_get(reply->json, i), repo, branch)) {
                *found = describe_pull(forge, json_array_get(reply->json, i), true);
                return true;
            }
        }
        if (json_array_size(reply->json) == 0)
            break;
    }
    return true;
}

ForgeOpenedPull *rest_create_pull(Forge *forge, ForgeRepo repo, const ForgePull *pull, bool draft_member, Wait wait,
                                  GError **error)
{
    g_autofree char *title = g_strconcat(forge->driver->draft_prefix ?: "", pull->title, NULL);
    json_auto_t *body = json_pack("{s:o, s:o, s:o, s:o}", "title", json_text(title), "head", json_text(pull->head),
                                  "base", json_text(pull->base), "body", json_text(pull->body ? pull->body : ""));
    if (draft_member)
        json_object_set_new(body, "draft", json_true());
    ForgeRequest request = {.call = &CALL_CREATE_PULL, .repo = repo, .body = body};
    g_autoptr(ForgeReply) reply = forge_send_scoped(forge, &request, SCOPE_PULLS, wait, error);
    if (!reply)
        return NULL;
    if (forge_reply_ok(reply))
        return describe_pull(forge, reply->json, false);
    forge_fail(forge, &request, reply, error);
    if (strstr(reply->message, "No commits between"))
        fail_next_step(error, "Push a commit that the base branch lacks, then open the pull request.");
    return NULL;
}
