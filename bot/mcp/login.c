#include "bot/mcp/login.h"

#include <string.h>

#include "base/error.h"
#include "base/json.h"
#include "base/wait.h"
#include "bot/mcp/headers.h"

enum { MAX_TOKEN = 16384, MAX_SCOPE = 4096, EARLY_S = 60, LONGEST_LIFE_S = 1000000000 };

#define TEXT(member) \
    { \
#member, offsetof(McpLogin, member) \
    }
static const struct {
    const char *name;
    size_t offset;
} texts[] = {TEXT(url),           TEXT(metadata_url),  TEXT(asked_scope),    TEXT(trusted_host),
             TEXT(issuer),        TEXT(resource),      TEXT(token_endpoint), TEXT(client_id),
             TEXT(client_secret), TEXT(auth_method),   TEXT(redirect_uri),   TEXT(scope),
             TEXT(access_token),  TEXT(refresh_token), TEXT(state),          TEXT(verifier)};

static char **text_at(const McpLogin *login, size_t row)
{
    return G_STRUCT_MEMBER_P(login, texts[row].offset);
}

void mcp_login_free(McpLogin *login)
{
    for (size_t i = 0; login && i < G_N_ELEMENTS(texts); i++)
        secret_free(*text_at(login, i));
    g_free(login);
}

void mcp_login_set(char **member, const char *value)
{
    g_autoptr(Secret) old = *member;
    *member = g_strdup(value);
}

Secret *mcp_login_format(const McpLogin *login)
{
    json_auto_t *json = json_pack("{sI sb sb}", "expires_ms", (json_int_t)login->expires_ms, "is_registered",
                                  login->is_registered, "needs_iss", login->needs_iss);
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        json_object_set_new(json, texts[i].name, json_text(*text_at(login, i)));
    return json_format(json);
}

McpLogin *mcp_login_parse(const char *text, GError **error)
{
    json_auto_t *json = json_parse_own(text, strlen(text), NULL);
    json_int_t expires_ms = 0;
    int is_registered = 0, needs_iss = 0;
    if (json_unpack(json, "{sI sb sb}", "expires_ms", &expires_ms, "is_registered", &is_registered, "needs_iss",
                    &needs_iss) != 0)
        return or_null(fail(error, ERROR_FAILED,
                            "its stored sign-in is damaged" NEXT_STEP
                            "An admin can remove the server and add it again."));
    McpLogin *login = g_new(McpLogin, 1);
    *login = (McpLogin){.expires_ms = expires_ms, .is_registered = is_registered, .needs_iss = needs_iss};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        *text_at(login, i) = g_strdup(json_get_text(json, texts[i].name, NULL));
    return login;
}

bool mcp_login_accept_tokens(McpLogin *login, const json_t *answer, GError **error)
{
    const char *token = json_get_text(answer, "access_token", "");
    const char *refresh = json_get_text(answer, "refresh_token", "");
    if (!mcp_is_visible_ascii(token, MAX_TOKEN) || strlen(refresh) > MAX_TOKEN ||
        g_ascii_strcasecmp(json_get_text(answer, "token_type", "Bearer"), "Bearer") != 0)
        return fail(error, ERROR_UNAVAILABLE, "its authorization server gave no bearer token");
    mcp_login_set(&login->access_token, token);
    if (*refresh)
        mcp_login_set(&login->refresh_token, refresh);
    /* Somewhat early, so that a token does not expire on its way. */
    double life_s = MIN(json_number_value(json_object_get(answer, "expires_in")), LONGEST_LIFE_S);
    login->expires_ms = life_s > 0 ? now_ms() + (int64_t)(1000 * (life_s - MIN(life_s / 10, EARLY_S))) : 0;
    return true;
}

char *mcp_scope_union(const char *first, const char *second)
{
    g_autofree char *both = g_strjoin(" ", first ?: "", second ?: "", NULL);
    g_auto(GStrv) words = g_strsplit(both, " ", -1);
    g_autoptr(GString) scope = g_string_new(" ");
    for (char **word = words; *word; word++) {
        g_autofree char *spaced = g_strconcat(" ", *word, " ", NULL);
        if (scope->len < MAX_SCOPE && mcp_is_visible_ascii(*word, MAX_SCOPE) && !strstr(scope->str, spaced))
            g_string_append(scope, spaced + 1);
    }
    return scope->len > 1 ? g_strndup(scope->str + 1, scope->len - 2) : NULL;
}
