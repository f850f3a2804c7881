#include "git/forge/forge.h"

#include <string.h>

#include "base/error.h"
#include "base/http/url.h"
#include "base/json.h"
#include "base/lock.h"
#include "base/text.h"
#include "git/forge/app.h"
#include "git/forge/read.h"

#define GITHUB_URL "https://github.com"
#define GITHUB_API_URL "https://api.github.com"

/* Without trailing slashes. */
static char *read_address(const char *variable, const char *text, GError **error)
{
    g_autoptr(Url) url = url_parse_safe(text, error);
    if (url && (url->has_login || !g_str_has_prefix(url->scheme, "http") || strpbrk(text, "?#")))
        fail(error, ERROR_INVALID, "it must be an https:// address with no login or query");
    else if (url) {
        size_t length = strlen(text);
        while (text[length - 1] == '/')
            length--;
        return g_strndup(text, length);
    }
    return or_null(fail_prefix(error, "%s", variable));
}

static char *derive_api_url(const Forge *forge)
{
    g_autoptr(Url) url = url_parse(forge->url, NULL);
    if (forge->gitea)
        return g_strconcat(forge->url, "/api/v1", NULL);
    if (g_str_equal(url->host, "github.com") || g_str_has_suffix(url->host, ".ghe.com"))
        return g_strconcat("https://api.", url->host, NULL);
    return g_strconcat(forge->url, "/api/v3", NULL);
}

/* Never guesses github.com for another server's API: git would carry that server's token there. */
static char *derive_url(const Forge *forge, GError **error)
{
    const char *suffix = forge->gitea ? "/api/v1" : "/api/v3";
    if (!forge->gitea && (!forge->api_url || g_str_equal(forge->api_url, GITHUB_API_URL)))
        return g_strdup(GITHUB_URL);
    if (forge->api_url && g_str_has_suffix(forge->api_url, suffix))
        return g_strndup(forge->api_url, strlen(forge->api_url) - strlen(suffix));
    return or_null(fail(error, ERROR_NOT_CONFIGURED,
                        "THIMBLE_FORGE_URL is not set" NEXT_STEP "Set it to the address at which people open %s.",
                        forge->title));
}

static bool set_addresses(Forge *forge, const ForgeConfig *config, GError **error)
{
    if (!text_is_empty(config->api_url)) {
        forge->api_url = read_address("THIMBLE_FORGE_API_URL", config->api_url, error);
        if (!forge->api_url)
            return false;
    }
    forge->url =
        text_is_empty(config->url) ? derive_url(forge, error) : read_address("THIMBLE_FORGE_URL", config->url, error);
    if (forge->url && !forge->api_url)
        forge->api_url = derive_api_url(forge);
    return forge->url != NULL;
}

static bool fail_no_credential(const Forge *forge, GError **error)
{
    fail(error, ERROR_NOT_CONFIGURED, "Thimble has no credential for %s", forge->title);
    if (forge->gitea)
        return fail_next_step(error, "Make a token at %s/user/settings/applications and set THIMBLE_FORGE_TOKEN.",
                              forge->url);
    return fail_next_step(error,
                          "Set THIMBLE_GITHUB_APP_ID and THIMBLE_GITHUB_KEY_FILE (from %s/settings/apps) or "
                          "THIMBLE_FORGE_TOKEN (from %s/settings/personal-access-tokens). A grant with --url needs "
                          "neither.",
                          forge->url, forge->url);
}

static bool set_credential(Forge *forge, const ForgeConfig *config, GError **error)
{
    bool has_id = !text_is_empty(config->app_id);
    bool has_key = !text_is_empty(config->app_key);
    if (!forge->gitea && has_id && has_key) {
        forge->app = forge_app_new(config->app_id, config->app_key, error);
        return forge->app != NULL;
    }
    /* Half an App is a mistake to report, not a reason to fall back on a wider token. */
    if (!forge->gitea && has_id != has_key)
        return fail(error, ERROR_NOT_CONFIGURED,
                    "%s is not set, and a GitHub App needs it" NEXT_STEP
                    "The App's page, under %s/settings/apps, has its ID and makes keys.",
                    has_id ? "THIMBLE_GITHUB_KEY_FILE" : "THIMBLE_GITHUB_APP_ID", forge->url);
    if (text_is_empty(config->token))
        return fail_no_credential(forge, error);
    forge->token = g_strstrip(g_strdup(config->token));
    secret_register(forge->token);
    return true;
}

Forge *forge_new(const ForgeConfig *config, GError **error)
{
    const char *kind = text_is_empty(config->kind) ? "github" : config->kind;
    g_autoptr(Forge) forge = g_new0(Forge, 1);
    g_atomic_ref_count_init(&forge->references);
    pthread_mutex_init(&forge->lock, NULL);
    forge->cache = forge_cache_new();
    forge->gitea = g_ascii_strcasecmp(kind, "gitea") == 0;
    forge->title = forge->gitea ? "Gitea" : "GitHub";
    if (!forge->gitea && g_ascii_strcasecmp(kind, "github") != 0)
        return or_null(fail(error, ERROR_INVALID, "THIMBLE_FORGE must be github or gitea"));
    if (!set_addresses(forge, config, error) || !set_credential(forge, config, error))
        return NULL;
    return g_steal_pointer(&forge);
}

Forge *forge_ref(Forge *forge)
{
    g_atomic_ref_count_inc(&forge->references);
    return forge;
}

void forge_unref(Forge *forge)
{
    if (!forge || !g_atomic_ref_count_dec(&forge->references))
        return;
    forge_app_free(forge->app);
    forge_cache_free(forge->cache);
    secret_free(forge->token);
    json_decref(forge->identity);
    pthread_mutex_destroy(&forge->lock);
    g_free(forge->url);
    g_free(forge->api_url);
    g_free(forge);
}

const char *forge_url(const Forge *forge)
{
    return forge->url;
}

static json_t *read_own_user(Forge *forge, Wait wait, GError **error)
{
    ForgeRequest request = {.call = CALL_OWN_USER};
    g_autoptr(ForgeReply) reply = forge_send(forge, &request, forge->token, wait, error);
    if (!reply)
        return NULL;
    if (!forge_reply_ok(reply) || !json_get_text(reply->json, "login", NULL))
        return or_null(forge_fail(forge, &request, reply, error));
    return json_incref(reply->json);
}

/* GitHub rejects pushes that show an address its owner keeps private, so there it is always the no-reply one. */
static char *commit_email(const Forge *forge, const json_t *user)
{
    const char *login = json_get_text(user, "login", "");
    const char *email = json_get_text(user, "email", NULL);
    int64_t id = json_get_int(user, "id", 0);
    g_autoptr(Url) url = url_parse(forge->url, NULL);
    if (forge->gitea && !text_is_empty(email))
        return g_strdup(email);
    if (!id)
        return g_strdup_printf("%s@users.noreply.%s", login, url->host);
    return g_strdup_printf("%" G_GINT64_FORMAT "+%s@users.noreply.%s", id, login, url->host);
}

static json_t *cached_identity(Forge *forge)
{
    HOLD(&forge->lock);
    return json_deep_copy(forge->identity);
}

json_t *forge_identity(Forge *forge, Wait wait, GError **error)
{
    json_t *identity = cached_identity(forge);
    if (identity)
        return identity;
    json_auto_t *user = forge->app ? forge_app_user(forge, wait, error) : read_own_user(forge, wait, error);
    if (!user)
        return NULL;
    const char *login = json_get_text(user, "login", "");
    const char *name = json_get_text(user, forge->gitea ? "full_name" : "name", NULL);
    g_autofree char *email = commit_email(forge, user);
    identity = json_pack("{s:s, s:s, s:s}", "login", login, "name", text_is_empty(name) ? login : name, "email", email);
    /* Without the id the address is a stopgap, so the next call tries again. */
    HOLD(&forge->lock);
    if (!forge->identity && json_get_int(user, "id", 0))
        forge->identity = json_deep_copy(identity);
    return identity;
}

static json_t *describe_repository(const Forge *forge, const json_t *found, GError **error)
{
    const char *name = json_get_text(found, "full_name", NULL);
    int64_t id = json_get_int(found, "id", 0);
    if (!forge_name_is_valid(name) || id <= 0)
        return or_null(fail(error, ERROR_FAILED, "%s described a repository with no usable name or id", forge->title));
    /* Made here, not taken from the reply, so that git's token can go to no other origin. */
    return json_pack("{s:I, s:s, s:s, s:s+++, s:s++, s:b}", "id", (json_int_t)id, "full_name", name, "default_branch",
                     json_get_text(found, "default_branch", "main"), "clone_url", forge->url, "/", name, ".git",
                     "html_url", forge->url, "/", name, "archived", json_get_bool(found, "archived", false));
}

static bool is_wanted(const ForgeReply *reply, ForgeRepo repo)
{
    return forge_reply_ok(reply) && (!repo.id || json_get_int(reply->json, "id", 0) == repo.id);
}

json_t *forge_repository(Forge *forge, ForgeRepo repo, Wait wait, GError **error)
{
    ForgeRequest request = {.call = CALL_REPOSITORY, .repo = repo};
    g_autoptr(ForgeReply) reply = forge_send_scoped(forge, &request, SCOPE_METADATA, wait, error);
    if (reply && repo.id && !is_wanted(reply, repo) && (forge_reply_ok(reply) || reply->status == 404)) {
        /* It was renamed or deleted, and another repository may have the name now. */
        request.call = CALL_REPOSITORY_BY_ID;
        forge_reply_free(reply);
        reply = forge_send_scoped(forge, &request, SCOPE_METADATA, wait, error);
    }
    if (!reply)
        return NULL;
    if (is_wanted(reply, repo))
        return describe_repository(forge, reply->json, error);
    if (reply->status != 404 || !reply->json)
        return or_null(forge_fail(forge, &request, reply, error));
    fail(error, ERROR_NOT_FOUND, "%s has no repository %s that Thimble's credential can see", forge->title, repo.name);
    return or_null(fail_next_step(error, repo.id ? "If it was deleted and made anew, an admin can grant it again."
                                                 : "Check the name, and that the credential reaches it."));
}

Secret *forge_git_token(Forge *forge, ForgeRepo repo, ForgeAccess access, bool fresh, Wait wait, GError **error)
{
    static const ForgeScope scopes[] = {
        [FORGE_READ] = SCOPE_READ, [FORGE_WRITE] = SCOPE_WRITE, [FORGE_WRITE_WORKFLOWS] = SCOPE_WRITE_WORKFLOWS};
    return forge->app ? forge_app_token(forge, repo, scopes[access], fresh, wait, error) : g_strdup(forge->token);
}
