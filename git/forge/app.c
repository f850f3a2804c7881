#include "git/forge/app.h"

#include <string.h>

#include "base/error.h"
#include "base/json.h"
#include "base/keyed_lock.h"
#include "base/lock.h"
#include "git/forge/jwt.h"

static const ForgeCall CALL_APP = {"GET", "/app", .doing = "reading the App"};
static const ForgeCall CALL_INSTALLATION = {"GET", "/repos/{repo}/installation",
                                            .doing = "finding the App's installation"};
static const ForgeCall CALL_INSTALLATION_BY_ID = {"GET", "/repositories/{id}/installation",
                                                  .doing = "finding the App's installation"};
static const ForgeCall CALL_MINT_TOKEN = {"POST", "/app/installations/{item}/access_tokens",
                                          .doing = "asking for a token", .repeatable = true};
static const ForgeCall CALL_REVOKE_TOKEN = {"DELETE", "/installation/token", .doing = "revoking a token"};
static const ForgeCall CALL_USER = {"GET", "/users/{item}", .doing = "reading a user"};

/* A token is lent only while it can outlast a long push. */
enum { MIN_LIFE_S = 10 * 60, MAX_LIFE_S = 60 * 60, SKEW_WORTH_RETRY_S = 20, MAX_PERMISSIONS = 3 };
enum { INSTALLATION_KEPT_MS = 10 * 60 * 1000, YOUNG_S = 15 };

typedef struct {
    char *key, *key_by_id; /* they differ for one that was asked for by name */
    Secret *value;
    int64_t expires_s; /* on the forge's clock */
    int64_t minted_us; /* on the monotonic clock */
    bool has_worked;
} Token;

struct ForgeApp {
    char *id;
    EVP_PKEY *key;
    KeyedLock *minting; /* by repository, so that one whose calls hang holds up no other */

    pthread_mutex_t lock; /* for the rest */
    int64_t clock_offset_s;
    json_t *installations; /* by repository: {"found", "until_ms"} */
    GPtrArray *tokens;     /* oldest first; a replaced one stays until it expires, so that it stays masked */
};

typedef struct {
    const char *name, *level;
    bool optional; /* without it the call goes ahead, and GitHub says in its own words what it refuses */
} Permission;

static const Permission scopes[][MAX_PERMISSIONS] = {
    [SCOPE_READ] = {{"contents", "read", false}},
    [SCOPE_WRITE] = {{"contents", "write", false}},
    [SCOPE_WRITE_WORKFLOWS] = {{"contents", "write", false}, {"workflows", "write", true}},
    [SCOPE_METADATA] = {{"metadata", "read", false}},
    [SCOPE_PULLS] = {{"contents", "read", false}, {"pull_requests", "write", false}},
    [SCOPE_MARK_READY] = {{"contents", "write", false}, {"pull_requests", "write", false}},
    [SCOPE_READ_PULLS] = {{"pull_requests", "read", false}},
    [SCOPE_READ_ISSUES] = {{"issues", "read", false}, {"pull_requests", "read", true}},
    [SCOPE_WRITE_ISSUES] = {{"issues", "write", false}},
    [SCOPE_READ_STATUSES] = {{"statuses", "read", false}},
    [SCOPE_WRITE_STATUSES] = {{"statuses", "write", false}},
    [SCOPE_READ_CHECKS] = {{"checks", "read", false}},
    [SCOPE_READ_ACTIONS] = {{"actions", "read", false}},
};

static void token_free(void *data)
{
    Token *token = data;
    secret_forget(token->value);
    secret_free(token->value);
    g_free(token->key);
    g_free(token->key_by_id);
    g_free(token);
}

ForgeApp *forge_app_new(const char *id, const char *pem, GError **error)
{
    if (!g_regex_match_simple("\\A[A-Za-z0-9.]{1,64}\\z", id, G_REGEX_RAW, 0)) {
        return or_null(fail(error, ERROR_INVALID,
                            "THIMBLE_GITHUB_APP_ID is not an App ID or a client ID" NEXT_STEP
                            "Copy either from the top of the App's settings page."));
    }
    EVP_PKEY *key = jwt_read_key(pem, error);
    if (!key)
        return NULL;
    ForgeApp *app = g_new0(ForgeApp, 1);
    app->id = g_strdup(id);
    app->key = key;
    app->installations = json_object();
    app->tokens = g_ptr_array_new_with_free_func(token_free);
    pthread_mutex_init(&app->lock, NULL);
    app->minting = keyed_lock_new();
    return app;
}

void forge_app_free(ForgeApp *app)
{
    if (!app)
        return;
    g_ptr_array_unref(app->tokens);
    json_decref(app->installations);
    keyed_lock_free(app->minting);
    pthread_mutex_destroy(&app->lock);
    EVP_PKEY_free(app->key);
    g_free(app->id);
    g_free(app);
}

static int64_t forge_clock_s(ForgeApp *app)
{
    HOLD(&app->lock);
    return now_ms() / 1000 + app->clock_offset_s;
}

/* True if the correction was large enough to explain a refusal. */
static bool follow_clock(ForgeApp *app, const ForgeReply *reply)
{
    if (!reply->clock_s)
        return false;
    HOLD(&app->lock);
    int64_t before_s = app->clock_offset_s;
    app->clock_offset_s = reply->clock_s - now_ms() / 1000;
    return ABS(app->clock_offset_s - before_s) > SKEW_WORTH_RETRY_S;
}

/* Corrects for a difference between the clocks. */
static ForgeReply *send_as_app(Forge *forge, const ForgeRequest *request, Wait wait, GError **error)
{
    ForgeApp *app = forge->app;
    for (bool retried = false;; retried = true) {
        g_autoptr(Secret) jwt = jwt_sign(app->key, app->id, forge_clock_s(app), error);
        g_autoptr(ForgeReply) reply = jwt ? forge_send(forge, request, jwt, wait, error) : NULL;
        if (!reply || !follow_clock(app, reply) || reply->status != 401 || retried)
            return g_steal_pointer(&reply);
    }
}

static int level_rank(const char *level)
{
    if (!level)
        return 0;
    return g_str_equal(level, "read") ? 1 : 2;
}

bool forge_app_permits(const json_t *permissions, const char *name, const char *level)
{
    return level_rank(json_get_text(permissions, name, NULL)) >= level_rank(level);
}

/* Asking for more than was granted fails outright, with no word of what is missing. */
static json_t *choose_permissions(const json_t *installation, ForgeRepo repo, ForgeScope scope, GError **error)
{
    const json_t *granted = json_object_get(installation, "permissions");
    json_auto_t *chosen = json_object();
    for (const Permission *wanted = scopes[scope]; wanted->name; wanted++) {
        if (scope == SCOPE_METADATA || forge_app_permits(granted, wanted->name, wanted->level)) {
            json_object_set_new(chosen, wanted->name, json_string(wanted->level));
        } else if (!wanted->optional) {
            return or_null(fail(error, ERROR_PERMISSION_DENIED,
                                "the GitHub App lacks the permission \"%s: %s\" on %s" NEXT_STEP
                                "Add it in the App's settings; the repository's owner then accepts.",
                                wanted->name, wanted->level, repo.name));
        }
    }
    return json_steal(&chosen);
}

static bool is_narrow(const json_t *minted, ForgeRepo repo, const json_t *asked)
{
    const json_t *repositories = json_object_get(minted, "repositories");
    const json_t *only = json_array_get(repositories, 0);
    json_t *permissions = json_object_get(minted, "permissions");
    if (json_array_size(repositories) != 1 || json_object_size(permissions) == 0)
        return false;
    if (repo.id ? json_get_int(only, "id", 0) != repo.id
                : g_ascii_strcasecmp(json_get_text(only, "full_name", ""), repo.name) != 0)
        return false;
    const char *name = NULL;
    json_t *level = NULL;
    json_object_foreach (permissions, name, level) {
        const char *most = g_str_equal(name, "metadata") ? "read" : json_get_text(asked, name, NULL);
        if (level_rank(json_string_value(level)) > level_rank(most))
            return false;
    }
    return true;
}

static bool fail_not_installed(const Forge *forge, ForgeRepo repo, GError **error)
{
    return fail(error, ERROR_NOT_FOUND,
                "the GitHub App is not installed on %s, or there is no such repository" NEXT_STEP
                "Check the name, or add the repository to the App at %s/settings/installations.",
                repo.name, forge->url);
}

/* Learns the repository's id if the name is an old one. */
static json_t *find_installation(Forge *forge, const ForgeCall *call, ForgeRepo *repo, Wait wait, GError **error)
{
    ForgeRequest request = {.call = call, .repo = *repo};
    g_autoptr(ForgeReply) reply = send_as_app(forge, &request, wait, error);
    if (!reply)
        return NULL;
    if (reply->status == 404 && reply->json)
        return or_null(fail_not_installed(forge, *repo, error));
    if (!forge_reply_ok(reply))
        return or_null(forge_fail(forge, &request, reply, error));
    if (json_get_text(reply->json, "suspended_at", NULL))
        return or_null(fail(error, ERROR_PERMISSION_DENIED,
                            "the GitHub App's installation on %s is suspended" NEXT_STEP
                            "The repository's owner can lift that in the installation's settings.",
                            repo->name));
    if (!repo->id)
        repo->id = reply->moved_to;
    return json_incref(reply->json);
}

json_t *forge_app_permissions(Forge *forge, ForgeRepo repo, Wait wait, GError **error)
{
    json_auto_t *installation = find_installation(forge, &CALL_INSTALLATION, &repo, wait, error);
    return installation ? json_incref(json_object_get(installation, "permissions")) ?: json_object() : NULL;
}

static ForgeReply *ask_for_token(Forge *forge, const json_t *installation, ForgeRepo repo, const json_t *body,
                                 Wait wait, GError **error)
{
    g_autofree char *id = g_strdup_printf("%" G_GINT64_FORMAT, json_get_int(installation, "id", 0));
    ForgeRequest request = {.call = &CALL_MINT_TOKEN, .repo = repo, .item = id, .body = body};
    g_autoptr(ForgeReply) reply = send_as_app(forge, &request, wait, error);
    if (!reply)
        return NULL;
    if (reply->status == 422 && !strstr(reply->message, "permissions"))
        return or_null(fail_not_installed(forge, repo, error));
    if (!forge_reply_ok(reply) || !json_get_text(reply->json, "token", NULL))
        return or_null(forge_fail(forge, &request, reply, error));
    return g_steal_pointer(&reply);
}

static void revoke_token(Forge *forge, const char *token, Wait wait)
{
    forge_reply_free(forge_send(forge, &(ForgeRequest){.call = &CALL_REVOKE_TOKEN}, token, wait, NULL));
}

static json_t *mint_with(Forge *forge, const json_t *installation, ForgeRepo repo, ForgeScope scope, Wait wait,
                         GError **error)
{
    json_auto_t *permissions = choose_permissions(installation, repo, scope, error);
    if (!permissions)
        return NULL;
    json_auto_t *body =
        repo.id ? json_pack("{s:[I], s:O}", "repository_ids", (json_int_t)repo.id, "permissions", permissions)
                : json_pack("{s:[s], s:O}", "repositories", strchr(repo.name, '/') + 1, "permissions", permissions);
    g_autoptr(ForgeReply) reply = ask_for_token(forge, installation, repo, body, wait, error);
    if (!reply)
        return NULL;
    if (is_narrow(reply->json, repo, permissions))
        return json_incref(reply->json);
    revoke_token(forge, json_get_text(reply->json, "token", ""), wait);
    return or_null(fail(error, ERROR_PERMISSION_DENIED,
                        "GitHub issued a token wider than was asked for %s, so Thimble did not use it", repo.name));
}

static json_t *recall_installation(ForgeApp *app, ForgeRepo repo)
{
    g_autofree char *key = g_strdup_printf("%" G_GINT64_FORMAT, repo.id);
    HOLD(&app->lock);
    const json_t *kept = json_object_get(app->installations, key);
    return json_get_int(kept, "until_ms", 0) > now_ms() ? json_incref(json_object_get(kept, "found")) : NULL;
}

static void keep_installation(ForgeApp *app, ForgeRepo repo, const json_t *installation)
{
    g_autofree char *key = g_strdup_printf("%" G_GINT64_FORMAT, repo.id);
    HOLD(&app->lock);
    json_object_set_new(app->installations, key,
                        json_pack("{s:{s:O*, s:O*}, s:I}", "found", "id", json_object_get(installation, "id"),
                                  "permissions", json_object_get(installation, "permissions"), "until_ms",
                                  (json_int_t)now_ms() + INSTALLATION_KEPT_MS));
}

static int64_t repository_id_of(const json_t *minted)
{
    return json_get_int(json_array_get(json_object_get(minted, "repositories"), 0), "id", 0);
}

static json_t *mint_through(Forge *forge, const ForgeCall *lookup, ForgeRepo repo, ForgeScope scope, Wait wait,
                            GError **error)
{
    json_auto_t *installation = find_installation(forge, lookup, &repo, wait, error);
    json_t *minted = installation ? mint_with(forge, installation, repo, scope, wait, error) : NULL;
    /* A token that was asked for by name gives the id, under which later ones are asked for. */
    repo.id = repository_id_of(minted);
    if (repo.id)
        keep_installation(forge->app, repo, installation);
    return minted;
}

/* One request needs tokens of several scopes, so the installation is remembered. Any refusal is checked afresh. */
static json_t *mint(Forge *forge, ForgeRepo repo, ForgeScope scope, Wait wait, GError **error)
{
    /* Its optional permission would be left out in silence if it had only just been added. */
    json_auto_t *known = scope == SCOPE_WRITE_WORKFLOWS ? NULL : recall_installation(forge->app, repo);
    g_autoptr(GError) cause = NULL;
    json_t *quick = known ? mint_with(forge, known, repo, scope, wait, &cause) : NULL;
    if (quick || (cause && error_may_pass(cause)))
        return quick ?: or_null(fail_take(error, &cause));
    g_autoptr(GError) by_name = NULL;
    json_t *minted = mint_through(forge, &CALL_INSTALLATION, repo, scope, wait, &by_name);
    if (minted)
        return minted;
    /* After a transfer, the old name may belong to another repository in another installation. */
    if (repo.id && error_is(by_name, ERROR_NOT_FOUND))
        return mint_through(forge, &CALL_INSTALLATION_BY_ID, repo, scope, wait, error);
    return or_null(fail_take(error, &by_name));
}

static Secret *find_cached(ForgeApp *app, const char *key)
{
    HOLD(&app->lock);
    int64_t now_s = now_ms() / 1000 + app->clock_offset_s;
    while (app->tokens->len > 0 && ((Token *)app->tokens->pdata[0])->expires_s < now_s)
        g_ptr_array_remove_index(app->tokens, 0);
    for (unsigned i = app->tokens->len; i-- > 0;) {
        const Token *token = app->tokens->pdata[i];
        if (g_str_equal(token->key, key) || g_str_equal(token->key_by_id, key))
            return token->expires_s - now_s >= MIN_LIFE_S ? g_strdup(token->value) : NULL;
    }
    return NULL;
}

static Secret *keep_token(ForgeApp *app, const char *key, ForgeScope scope, const json_t *minted)
{
    int64_t latest_s = forge_clock_s(app) + MAX_LIFE_S;
    g_autoptr(GDateTime) expiry = g_date_time_new_from_iso8601(json_get_text(minted, "expires_at", ""), NULL);
    Token *token = g_new0(Token, 1);
    token->key = g_strdup(key);
    token->key_by_id = g_strdup_printf("%d %" G_GINT64_FORMAT " ", scope, repository_id_of(minted));
    token->value = g_strdup(json_get_text(minted, "token", ""));
    token->expires_s = expiry ? MIN(g_date_time_to_unix(expiry), latest_s) : latest_s;
    token->minted_us = g_get_monotonic_time();
    secret_register(token->value);
    HOLD(&app->lock);
    g_ptr_array_add(app->tokens, token);
    return g_strdup(token->value);
}

Secret *forge_app_token(Forge *forge, ForgeRepo repo, ForgeScope scope, bool fresh, Wait wait, GError **error)
{
    ForgeApp *app = forge->app;
    g_autofree char *repository = g_strdup_printf("%" G_GINT64_FORMAT " %s", repo.id, repo.id ? "" : repo.name);
    g_autofree char *key = g_strdup_printf("%d %s", scope, repository);
    Secret *cached = fresh ? NULL : find_cached(app, key);
    g_autoptr(HeldKey) alone = cached ? NULL : keyed_lock_acquire(app->minting, repository, wait, error);
    /* Whoever had the lock may have made it. */
    if (!alone || (!fresh && (cached = find_cached(app, key))))
        return cached;
    json_auto_t *minted = mint(forge, repo, scope, wait, error);
    return minted ? keep_token(app, key, scope, minted) : NULL;
}

/* The caller holds the lock. */
static Token *find_token(const ForgeApp *app, const char *value)
{
    for (unsigned i = app->tokens->len; i-- > 0;)
        if (g_str_equal(((Token *)app->tokens->pdata[i])->value, value))
            return app->tokens->pdata[i];
    return NULL;
}

void forge_note_accepted(Forge *forge, const char *token)
{
    if (!forge->app)
        return;
    HOLD(&forge->app->lock);
    Token *found = find_token(forge->app, token);
    if (found)
        found->has_worked = true;
}

/* The seconds to wait before the token is tried again, or 0 if its age does not explain a refusal. */
static double pause_for_youth(ForgeApp *app, const char *value, bool even_if_it_has_worked)
{
    HOLD(&app->lock);
    const Token *token = find_token(app, value);
    if (!token || (token->has_worked && !even_if_it_has_worked))
        return 0;
    double age_s = (double)(g_get_monotonic_time() - token->minted_us) / G_USEC_PER_SEC;
    return age_s < YOUNG_S ? MIN(MAX(age_s, 0.4), YOUNG_S - age_s + 0.1) : 0;
}

static ForgeRetry decide_retry(double pause_s, long status, ForgeRetry last, Wait wait)
{
    if (status != 401 && status != 403 && status != 404)
        return FORGE_GIVE_UP;
    if (pause_s > 0)
        return pause_s * 1000 < wait_remaining_ms(wait) && wait_sleep(pause_s, wait, NULL) ? FORGE_SAME_TOKEN
                                                                                           : FORGE_GIVE_UP;
    /* It may have been revoked. */
    return status == 401 && last == FORGE_GIVE_UP ? FORGE_FRESH_TOKEN : FORGE_GIVE_UP;
}

ForgeRetry forge_after_refusal(Forge *forge, const char *token, long status, ForgeRetry last, Wait wait)
{
    return forge->app ? decide_retry(pause_for_youth(forge->app, token, status != 401), status, last, wait)
                      : FORGE_GIVE_UP;
}

ForgeRetry forge_app_after_refusal(Forge *forge, const char *token, long status, ForgeRetry last, Wait wait)
{
    return decide_retry(pause_for_youth(forge->app, token, false), status, last, wait);
}

static Secret *newest_token(ForgeApp *app)
{
    HOLD(&app->lock);
    return app->tokens->len > 0 ? g_strdup(((Token *)app->tokens->pdata[app->tokens->len - 1])->value) : NULL;
}

/* A JWT cannot read users, so this asks with any repository's token, or anonymously before there is one. 0 if that
 * is refused. */
static int64_t find_user_id(Forge *forge, const char *login, Wait wait)
{
    ForgeRequest request = {.call = &CALL_USER, .item = login};
    g_autoptr(Secret) token = newest_token(forge->app);
    g_autoptr(ForgeReply) user = forge_send(forge, &request, token, wait, NULL);
    return user && forge_reply_ok(user) ? json_get_int(user->json, "id", 0) : 0;
}

json_t *forge_app_user(Forge *forge, Wait wait, GError **error)
{
    ForgeRequest request = {.call = &CALL_APP};
    g_autoptr(ForgeReply) reply = send_as_app(forge, &request, wait, error);
    if (!reply)
        return NULL;
    const char *slug = json_get_text(reply->json, "slug", NULL);
    if (!forge_reply_ok(reply) || !slug)
        return or_null(forge_fail(forge, &request, reply, error));
    g_autofree char *login = g_strconcat(slug, "[bot]", NULL);
    return json_pack("{s:s, s:I}", "login", login, "id", (json_int_t)find_user_id(forge, login, wait));
}
