#include "bot/mcp/sign_in.h"

#include <openssl/crypto.h>
#include <string.h>

#include "base/error.h"
#include "base/json.h"
#include "base/text.h"
#include "bot/mcp/discovery.h"
#include "bot/mcp/oauth.h"

#define BASIC "client_secret_basic"
#define POST "client_secret_post"

enum { STATE_BYTES = 16, VERIFIER_BYTES = 32, MAX_ADDRESS = 16384, STEP_S = 30 };

static char *choose_scope(const McpLogin *earlier, const McpDiscovery *found, const McpSignIn *asked)
{
    g_autoptr(GString) offered = g_string_new(NULL);
    for (size_t i = 0; i < json_array_size(found->scopes); i++)
        g_string_append_printf(offered, " %s", json_string_value(json_array_get(found->scopes, i)) ?: "");
    /* A wider sign-in must not lose what the earlier one allowed. */
    const char *held = g_strcmp0(earlier->issuer, found->issuer) == 0 ? earlier->scope : NULL;
    g_autofree char *scope = asked->scope ? mcp_scope_union(asked->scope, NULL)
                                          : mcp_scope_union(held, earlier->asked_scope ?: held ?: offered->str);
    return mcp_scope_union(scope, scope && found->offers_offline_access ? "offline_access" : NULL);
}

static const char *method_with_secret(const McpDiscovery *found)
{
    if (!found->auth_methods || json_array_has_text(found->auth_methods, BASIC))
        return BASIC;
    return json_array_has_text(found->auth_methods, POST) ? POST : "none";
}

static void set_client(McpLogin *login, const McpDiscovery *found, const char *id, const char *secret)
{
    mcp_login_set(&login->client_id, id);
    mcp_login_set(&login->client_secret, secret);
    mcp_login_set(&login->auth_method, secret ? method_with_secret(found) : "none");
}

/* For each sign-in anew: servers forget such clients, and tie them to the scopes that they first asked for. */
static bool register_client(McpLogin *login, const McpDiscovery *found, Wait wait, GError **error)
{
    const char *method = json_array_has_text(found->auth_methods, "none") ? "none" : method_with_secret(found);
    json_auto_t *client =
        json_pack("{ss ss s[s] s[ss] s[s] ss ss*}", "client_name", "Thimble", "application_type", "native",
                  "redirect_uris", login->redirect_uri, "grant_types", "authorization_code", "refresh_token",
                  "response_types", "code", "token_endpoint_auth_method", method, "scope", login->scope);
    g_autoptr(HttpResponse) response = oauth_fetch(login, found->registration_endpoint, client, wait, error);
    if (!response)
        return false;
    json_auto_t *answer = http_json(response);
    const char *id = json_get_text(answer, "client_id", "");
    if (response->status / 100 != 2 || !*id) {
        g_autofree char *reason = oauth_describe_error(json_get_text(answer, "error", NULL),
                                                       json_get_text(answer, "error_description", NULL));
        return fail(error, ERROR_UNAVAILABLE,
                    "its authorization server answered %ld (%s) to the registration of a client" NEXT_STEP
                    "Register one there with the redirect %s, and give its `--client-id`.",
                    response->status, reason, login->redirect_uri);
    }
    set_client(login, found, id, json_get_text(answer, "client_secret", NULL));
    if (json_get_text(answer, "token_endpoint_auth_method", NULL))
        mcp_login_set(&login->auth_method, json_get_text(answer, "token_endpoint_auth_method", NULL));
    login->is_registered = true;
    return true;
}

static bool choose_client(McpLogin *login, const McpLogin *earlier, const McpDiscovery *found, const McpSignIn *asked,
                          Wait wait, GError **error)
{
    /* A client's secret never goes to another authorization server than its own. */
    bool is_remembered =
        earlier->client_id && !earlier->is_registered && g_strcmp0(earlier->issuer, found->issuer) == 0;
    if (asked->client_id)
        set_client(login, found, asked->client_id, asked->client_secret);
    else if (is_remembered)
        set_client(login, found, earlier->client_id, earlier->client_secret);
    else if (!found->registration_endpoint)
        return fail(error, ERROR_NOT_CONFIGURED,
                    "its authorization server does not let clients register themselves" NEXT_STEP
                    "Register one there with the redirect %s, and give its `--client-id`.",
                    login->redirect_uri);
    return login->client_id || register_client(login, found, wait, error);
}

static char *challenge_for(const char *verifier)
{
    g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA256);
    guint8 digest[32];
    gsize size = sizeof digest;
    g_checksum_update(sum, (const guchar *)verifier, -1);
    g_checksum_get_digest(sum, digest, &size);
    char *challenge = g_strdelimit(g_strdelimit(g_base64_encode(digest, size), "+", '-'), "/", '_');
    challenge[strcspn(challenge, "=")] = '\0';
    return challenge;
}

static char *address_for_browser(const McpLogin *login, const char *endpoint)
{
    g_autofree char *challenge = challenge_for(login->verifier);
    g_autoptr(GString) query = g_string_new(NULL);
    oauth_form_add(query, "response_type", "code");
    oauth_form_add(query, "client_id", login->client_id);
    oauth_form_add(query, "redirect_uri", login->redirect_uri);
    oauth_form_add(query, "state", login->state);
    oauth_form_add(query, "code_challenge", challenge);
    oauth_form_add(query, "code_challenge_method", "S256");
    oauth_form_add(query, "scope", login->scope);
    oauth_form_add(query, "resource", login->resource);
    return g_strconcat(endpoint, strchr(endpoint, '?') ? "&" : "?", query->str, NULL);
}

static McpLogin *new_login(const McpServer *server, const McpLogin *earlier, const McpSignIn *asked)
{
    g_autofree char *random = text_random_hex(STATE_BYTES);
    McpLogin *login = g_new(McpLogin, 1);
    *login = (McpLogin){.url = g_strdup(server->url),
                        .metadata_url = g_strdup(earlier->metadata_url),
                        .trusted_host = g_strdup(asked->auth_host ?: earlier->trusted_host),
                        .redirect_uri = g_strdup(asked->redirect_uri),
                        .state = g_strconcat(random, ".", server->name, NULL),
                        .verifier = text_random_hex(VERIFIER_BYTES),
                        .expires_ms = now_ms() + MCP_SIGN_IN_LIFE_S * 1000L};
    return login;
}

bool mcp_sign_in_check_offered(McpLogins *logins, const McpServer *server, Wait wait, GError **error)
{
    g_autoptr(McpLogin) login = mcp_login_read(logins, LOGIN_IN_USE, server, error);
    if (!login || login->metadata_url || login->asked_scope)
        return login != NULL;
    g_auto(McpDiscovery) found = {0};
    g_autoptr(GError) cause = NULL;
    /* Any other failure is for the sign-in to report, whose options may cure it. */
    return mcp_discover(login, &found, wait_within(wait, STEP_S), &cause) || found.of_resource ||
           !error_is(cause, ERROR_NOT_FOUND) ||
           fail(error, ERROR_NOT_SIGNED_IN,
                "the MCP server %s asks for a token, and offers no sign-in with OAuth" NEXT_STEP
                "Give its token with `--token-stdin`.",
                server->name);
}

char *mcp_sign_in_begin(McpLogins *logins, const McpServer *server, const McpSignIn *asked, Wait wait, GError **error)
{
    g_autoptr(McpLogin) earlier = mcp_login_read(logins, LOGIN_IN_USE, server, error);
    g_autoptr(McpLogin) login = earlier ? new_login(server, earlier, asked) : NULL;
    g_auto(McpDiscovery) found = {0};
    wait = wait_within(wait, STEP_S);
    if (!login || !mcp_discover(login, &found, wait, error))
        return NULL;
    login->issuer = g_strdup(found.issuer);
    login->resource = g_strdup(found.resource);
    login->token_endpoint = g_strdup(found.token_endpoint);
    login->needs_iss = found.sends_iss;
    login->scope = choose_scope(earlier, &found, asked);
    bool was_begun = choose_client(login, earlier, &found, asked, wait, error) &&
                     mcp_login_write(logins, LOGIN_BEGUN, server->name, login, error);
    return was_begun ? address_for_browser(login, found.authorization_endpoint) : NULL;
}

/* The last of that name, decoded; or NULL. */
static char *query_get(char *const *pairs, const char *name)
{
    const char *found = NULL;
    for (; *pairs; pairs++)
        if (g_str_has_prefix(*pairs, name) && (*pairs)[strlen(name)] == '=')
            found = *pairs + strlen(name) + 1;
    g_autofree char *spaced = found ? g_strdelimit(g_strdup(found), "+", ' ') : NULL;
    g_autofree char *decoded = g_uri_unescape_string(spaced, NULL);
    return found ? g_utf8_make_valid(decoded ?: spaced, -1) : NULL;
}

McpRedirect *mcp_redirect_parse(const char *address, GError **error)
{
    const char *mark = strlen(address) <= MAX_ADDRESS ? strchr(address, '?') : NULL;
    g_autofree char *query = mark ? g_strndup(mark + 1, strcspn(mark + 1, "#\r\n")) : g_strdup("");
    g_auto(GStrv) pairs = g_strsplit(g_strchomp(query), "&", -1);
    g_autoptr(McpRedirect) redirect = g_new(McpRedirect, 1);
    *redirect = (McpRedirect){.state = query_get(pairs, "state"),
                              .code = query_get(pairs, "code"),
                              .issuer = query_get(pairs, "iss"),
                              .error = query_get(pairs, "error"),
                              .error_description = query_get(pairs, "error_description")};
    const char *dot = redirect->state ? strchr(redirect->state, '.') : NULL;
    if (!dot || !(redirect->code || redirect->error))
        return or_null(
            fail(error, ERROR_INVALID,
                 "this is not the address on which a sign-in ends" NEXT_STEP
                 "Copy the whole address from the browser, with its `code` and `state`, and put it in quotes."));
    redirect->server = g_strdup(dot + 1);
    return g_steal_pointer(&redirect);
}

void mcp_redirect_free(McpRedirect *redirect)
{
    if (!redirect)
        return;
    char *texts[] = {redirect->server, redirect->state, redirect->code,
                     redirect->issuer, redirect->error, redirect->error_description};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        secret_free(texts[i]);
    g_free(redirect);
}

static bool is_waiting_for(const McpLogin *login, const char *state)
{
    return login->state && login->expires_ms > now_ms() && strlen(state) == strlen(login->state) &&
           CRYPTO_memcmp(state, login->state, strlen(state)) == 0;
}

/* The issuer comes first: an answer from another authorization server is not to be believed, or its code passed on. */
static bool check_redirect(const McpLogin *login, const McpRedirect *redirect, GError **error)
{
    if (redirect->issuer ? !g_str_equal(redirect->issuer, login->issuer) : login->needs_iss)
        return fail(error, ERROR_INVALID,
                    "the answer does not name the authorization server that was asked" MCP_SIGN_IN_STEP,
                    redirect->server);
    g_autofree char *reason = oauth_describe_error(redirect->error, redirect->error_description);
    return !redirect->error || fail(error, ERROR_PERMISSION_DENIED, "the sign-in was refused (%s)" MCP_SIGN_IN_STEP,
                                    reason, redirect->server);
}

bool mcp_sign_in_finish(McpLogins *logins, const McpServer *server, const McpRedirect *redirect, Wait wait,
                        GError **error)
{
    g_autoptr(HeldKey) held = mcp_login_lock(logins, server->name, wait, error);
    g_autoptr(McpLogin) login = held ? mcp_login_read(logins, LOGIN_BEGUN, server, error) : NULL;
    if (!login)
        return false;
    if (!is_waiting_for(login, redirect->state))
        return fail(error, ERROR_NOT_FOUND, "no such sign-in is waiting");
    const char *const fields[] = {"grant_type",    "authorization_code", "code",
                                  redirect->code,  "redirect_uri",       login->redirect_uri,
                                  "code_verifier", login->verifier,      NULL};
    if (!mcp_login_write(logins, LOGIN_BEGUN, server->name, NULL, error) || !check_redirect(login, redirect, error))
        return false;
    if (!oauth_get_tokens(login, fields, wait_within(wait, STEP_S), error))
        return error && error_is(*error, ERROR_BAD_CREDENTIALS) &&
               fail_next_step(error, "Check the client's id and secret, and sign in again.");
    mcp_login_set(&login->state, NULL);
    mcp_login_set(&login->verifier, NULL);
    return mcp_login_write(logins, LOGIN_IN_USE, server->name, login, error);
}
