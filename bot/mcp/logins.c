#include "bot/mcp/logins.h"

#include "base/error.h"
#include "bot/mcp/headers.h"
#include "bot/mcp/oauth.h"
#include "bot/store/secrets.h"

enum { REFRESH_S = 20, FORGET_S = 30 };

struct McpLogins {
    Store *store;
    KeyedLock *lock;
};

McpLogins *mcp_logins_new(Store *store)
{
    McpLogins *logins = g_new(McpLogins, 1);
    *logins = (McpLogins){store, keyed_lock_new()};
    return logins;
}

void mcp_logins_free(McpLogins *logins)
{
    keyed_lock_free(logins->lock);
    g_free(logins);
}

HeldKey *mcp_login_lock(McpLogins *logins, const char *name, Wait wait, GError **error)
{
    return keyed_lock_acquire(logins->lock, name, wait, error);
}

static char *secret_name(McpLoginStage stage, const char *name)
{
    return g_strconcat(stage == LOGIN_BEGUN ? "mcp-oauth-begun:" : "mcp-oauth:", name, NULL);
}

static void register_secrets(const McpLogin *login)
{
    secret_register(login->access_token);
    secret_register(login->refresh_token);
    secret_register(login->client_secret);
}

McpLogin *mcp_login_read(McpLogins *logins, McpLoginStage stage, const McpServer *server, GError **error)
{
    g_autofree char *name = secret_name(stage, server->name);
    g_autoptr(Secret) text = NULL;
    g_autoptr(McpLogin) stored = NULL;
    if (!secrets_get(logins->store, name, &text, error) || (text && !(stored = mcp_login_parse(text, error))))
        return NULL;
    /* No change of the rules can send a token to another address. */
    if (stored && g_strcmp0(stored->url, server->url) == 0) {
        register_secrets(stored);
        return g_steal_pointer(&stored);
    }
    McpLogin *empty = g_new0(McpLogin, 1);
    empty->url = g_strdup(server->url);
    return empty;
}

bool mcp_login_write(McpLogins *logins, McpLoginStage stage, const char *name, const McpLogin *login, GError **error)
{
    g_autofree char *key = secret_name(stage, name);
    g_autoptr(Secret) text = login ? mcp_login_format(login) : NULL;
    if (login)
        register_secrets(login);
    return secrets_set(logins->store, key, text, error);
}

static bool is_stale(const McpLogin *login, const char *refused)
{
    return login->access_token && (g_strcmp0(login->access_token, refused) == 0 ||
                                   (login->refresh_token && login->expires_ms && login->expires_ms <= now_ms()));
}

/* Or every text would be searched for ever more tokens. */
static void forget_if_replaced(const char *old, const char *now)
{
    if (g_strcmp0(old, now) != 0)
        secret_forget(old);
}

/* A refresh token may work only once, so a thread that is stopped must not drop the answer. */
static bool refresh(McpLogins *logins, const char *name, McpLogin *login, GError **error)
{
    g_autoptr(GError) cause = NULL;
    g_autoptr(Secret) spent = g_strdup(login->refresh_token), expired = g_strdup(login->access_token);
    const char *const fields[] = {"grant_type", "refresh_token", "refresh_token", spent, NULL};
    if (spent && oauth_get_tokens(login, fields, wait_seconds(REFRESH_S, NULL), &cause)) {
        forget_if_replaced(expired, login->access_token);
        forget_if_replaced(spent, login->refresh_token);
    } else if (spent && !error_is(cause, ERROR_BAD_CREDENTIALS)) {
        return fail_take(error, &cause) || fail_prefix(error, "refreshing its sign-in");
    } else {
        mcp_login_set(&login->access_token, NULL);
        mcp_login_set(&login->refresh_token, NULL);
    }
    return mcp_login_write(logins, LOGIN_IN_USE, name, login, error);
}

bool mcp_login_token(McpLogins *logins, const McpServer *server, const char *refused, Secret **token, Wait wait,
                     GError **error)
{
    g_autoptr(HeldKey) held = mcp_login_lock(logins, server->name, wait, error);
    g_autoptr(McpLogin) login = held ? mcp_login_read(logins, LOGIN_IN_USE, server, error) : NULL;
    if (!login || (is_stale(login, refused) && !refresh(logins, server->name, login, error)))
        return false;
    *token = g_steal_pointer(&login->access_token);
    return true;
}

bool mcp_login_note_challenge(McpLogins *logins, const McpServer *server, const char *header, Wait wait, GError **error)
{
    g_autoptr(HeldKey) held = mcp_login_lock(logins, server->name, wait, error);
    g_autoptr(McpLogin) login = held ? mcp_login_read(logins, LOGIN_IN_USE, server, error) : NULL;
    if (!login)
        return false;
    g_autofree char *metadata_url = mcp_challenge_get(header, "resource_metadata");
    g_autofree char *named = mcp_challenge_get(header, "scope"), *scope = mcp_scope_union(login->asked_scope, named);
    if (g_strcmp0(metadata_url, login->metadata_url) == 0 && g_strcmp0(scope, login->asked_scope) == 0)
        return true;
    mcp_login_set(&login->metadata_url, metadata_url);
    mcp_login_set(&login->asked_scope, scope);
    return mcp_login_write(logins, LOGIN_IN_USE, server->name, login, error);
}

bool mcp_login_forget(McpLogins *logins, const char *name, GError **error)
{
    g_autoptr(HeldKey) held = mcp_login_lock(logins, name, wait_seconds(FORGET_S, NULL), error);
    return held && mcp_login_write(logins, LOGIN_BEGUN, name, NULL, error) &&
           mcp_login_write(logins, LOGIN_IN_USE, name, NULL, error);
}
