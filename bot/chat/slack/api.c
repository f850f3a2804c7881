#include "bot/chat/slack/api.h"

#include <string.h>

#include "base/error.h"
#include "base/http/http.h"
#include "base/http/url.h"
#include "base/json.h"
#include "base/text.h"
#include "bot/config/settings.h"

#define DEFAULT_URL "https://slack.com/api"

enum {
    CALL_S = 30,
    HURRIED_CALL_S = 10,
    PATIENCE_S = 180,
    MAX_RETRY_AFTER_S = 3600,
    MAX_PAGES = 50,
    PAGE_SIZE = 200,
    MAX_LIST_MIB = 64,
    MAX_WHOLE_LIST_PAGES = 1000,
    WHOLE_LIST_PAGE_SIZE = 999
};

typedef struct {
    const char *variable, *prefix, *place;
} Token;

static const Token app_token = {"SLACK_APP_TOKEN", "xapp-",
                                "Basic Information, App-Level Tokens, with the scope connections:write"};
static const Token bot_token = {"SLACK_BOT_TOKEN", "xoxb-", "OAuth & Permissions, Bot User OAuth Token"};

typedef struct {
    const char *name;
    unsigned per_minute, burst;
    bool per_channel, once, with_app_token;
} Method;

static const Method methods[] = {
    {"agents.sessions.setStatus", 45, 20, .once = false},
    {"apps.connections.open", 20, 10, .with_app_token = true},
    {"auth.test", 100, 20, .once = false},
    {"chat.delete", 45, 10, .once = false},
    {"chat.postMessage", 60, 5, .per_channel = true, .once = true},
    {"chat.update", 45, 10, .once = false},
    {"conversations.history", 45, 10, .once = false},
    {"conversations.info", 45, 20, .once = false},
    {"conversations.members", 90, 40, .once = false},
    {"conversations.replies", 45, 20, .once = false},
    {"files.completeUploadExternal", 90, 20, .once = true},
    {"files.delete", 45, 10, .once = false},
    {"files.getUploadURLExternal", 90, 20, .once = false},
    {"files.info", 90, 20, .once = false},
    {"reactions.add", 45, 20, .once = false},
    {"users.conversations", 45, 10, .once = false},
    {"users.info", 90, 40, .once = false},
    {"users.list", 18, 10, .once = false},
};

static const struct {
    ErrorCode code;
    const char *names;
} error_kinds[] = {
    {ERROR_BAD_CREDENTIALS, " invalid_auth not_authed token_revoked token_expired account_inactive"
                            " not_allowed_token_type user_removed_from_team team_disabled "},
    {ERROR_RATE_LIMITED, " ratelimited rate_limited "},
    {ERROR_UNAVAILABLE, " service_unavailable request_timeout team_added_to_org internal_error fatal_error "},
    {ERROR_PERMISSION_DENIED, " missing_scope channel_not_found not_in_channel is_archived is_inactive"
                              " cannot_reply_to_message messages_tab_disabled ekm_access_denied"
                              " message_limit_exceeded posting_to_channel_denied "},
};

static bool fail_where_to_get(GError **error, const Token *token)
{
    return fail_next_step(error, "Set %s to the %s token of your app at https://api.slack.com/apps, under %s.",
                          token->variable, token->prefix, token->place);
}

static bool check_token(const Token *token, const char *value, GError **error)
{
    if (text_is_empty(value))
        fail(error, ERROR_BAD_CREDENTIALS, "%s is not set", token->variable);
    else if (!g_str_has_prefix(value, token->prefix))
        fail(error, ERROR_BAD_CREDENTIALS, "%s does not begin with %s", token->variable, token->prefix);
    else
        return true;
    return fail_where_to_get(error, token);
}

static char *configured_url(Connections *connections)
{
    g_autoptr(Secret) given = connection_get(connections, "THIMBLE_SLACK_API_URL");
    if (text_is_empty(given))
        return g_strdup(DEFAULT_URL);
    return g_strndup(given, strlen(given) - g_str_has_suffix(given, "/"));
}

SlackApi *slack_api_new(Config *config, Connections *connections, Wait wait, GError **error)
{
    g_autoptr(SlackApi) api = g_new(SlackApi, 1);
    *api = (SlackApi){.config = config,
                      .connections = connections,
                      .wait = wait,
                      .url = configured_url(connections),
                      .app_token = connection_get(connections, app_token.variable),
                      .bot_token = connection_get(connections, bot_token.variable),
                      .limiter = rate_limiter_new(),
                      .rejected = cancel_new()};
    if (text_is_empty(api->app_token) && text_is_empty(api->bot_token))
        return or_null(fail(error, ERROR_NOT_CONFIGURED,
                            "SLACK_APP_TOKEN and SLACK_BOT_TOKEN are not set" NEXT_STEP
                            "Create the Slack app from Thimble's manifest, and set its two tokens."));
    if (!check_token(&app_token, api->app_token, error) || !check_token(&bot_token, api->bot_token, error))
        return NULL;
    g_autoptr(Url) url = url_parse_safe(api->url, error);
    return url ? g_steal_pointer(&api) : or_null(fail_prefix(error, "THIMBLE_SLACK_API_URL"));
}

void slack_api_free(SlackApi *api)
{
    if (!api)
        return;
    char *texts[] = {api->url,      api->team,     api->team_id, api->team_url, api->enterprise_id,
                     api->bot_user, api->bot_name, api->bot_id,  api->scopes};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        g_free(texts[i]);
    secret_free(api->app_token);
    secret_free(api->bot_token);
    rate_limiter_free(api->limiter);
    cancel_unref(api->rejected);
    g_free(api);
}

bool slack_api_is_current(const SlackApi *api)
{
    g_autoptr(SlackApi) now = slack_api_new(api->config, api->connections, api->wait, NULL);
    return now && g_str_equal(now->url, api->url) && g_str_equal(now->app_token, api->app_token) &&
           g_str_equal(now->bot_token, api->bot_token);
}

static GString *encode_form(json_t *args)
{
    GString *form = g_string_new(NULL);
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach (args, name, value) {
        g_autofree char *text = json_is_string(value) ? g_strdup(json_string_value(value)) : json_format(value);
        g_string_append_printf(form, "%s%s=", form->len > 0 ? "&" : "", name);
        g_string_append_uri_escaped(form, text, NULL, FALSE);
    }
    return form;
}

static ErrorCode classify(const char *name)
{
    g_autofree char *word = g_strconcat(" ", name, " ", NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(error_kinds); i++)
        if (strstr(error_kinds[i].names, word))
            return error_kinds[i].code;
    return g_str_has_prefix(name, "restricted_action") ? ERROR_PERMISSION_DENIED : ERROR_INVALID;
}

static bool fail_refused(const Method *method, const json_t *reply, GError **error)
{
    g_autofree char *name = text_one_line(json_get_text(reply, "error", "fatal_error"), 80);
    const Token *token = method->with_app_token ? &app_token : &bot_token;
    ErrorCode code = classify(name);
    if (code == ERROR_BAD_CREDENTIALS || (method->with_app_token && code == ERROR_PERMISSION_DENIED)) {
        fail(error, ERROR_BAD_CREDENTIALS, "Slack refused %s (%s)", token->variable, name);
        return fail_where_to_get(error, token);
    }
    fail(error, code, "Slack answered %s with %s", method->name, name);
    if (g_str_equal(name, "missing_scope"))
        return fail_next_step(error, "Add the scope %.80s to the Slack app and reinstall it.",
                              json_get_text(reply, "needed", "that it needs"));
    if (g_str_equal(name, "messages_tab_disabled"))
        return fail_next_step(error,
                              "Turn on the Messages Tab under the app's App Home, at https://api.slack.com/apps.");
    if (code == ERROR_PERMISSION_DENIED)
        return fail_next_step(error, "Invite Thimble to the channel, and check that it may post there.");
    return code == ERROR_INVALID && fail_next_step(error, "If it happens again, tell the operator.");
}

static HttpResponse *send_form(SlackApi *api, const Method *method, json_t *args, Wait wait, GError **error)
{
    g_autofree char *url = g_strconcat(api->url, "/", method->name, NULL);
    g_autoptr(Secret) bearer =
        g_strconcat("Authorization: Bearer ", method->with_app_token ? api->app_token : api->bot_token, NULL);
    json_auto_t *masked = secret_mask_json(args);
    g_autoptr(GString) form = encode_form(masked);
    const char *headers[] = {bearer, "Content-Type: application/x-www-form-urlencoded", NULL};
    HttpRequest request = {
        .url = url, .headers = headers, .body = form->str, .body_size = form->len, .never_resend = method->once};
    return http_send(&request, wait, error);
}

static json_t *call_once(SlackApi *api, const Method *method, json_t *args, Wait wait, GError **error)
{
    g_autoptr(HttpResponse) response = send_form(api, method, args, wait, error);
    if (!response)
        return NULL;
    if (!json_check_count(response->body->str, response->body->len, error))
        return or_null(fail_prefix(error, "Slack's answer to %s", method->name));
    json_auto_t *reply = http_json(response);
    if (response->status == 429 || classify(json_get_text(reply, "error", "-")) == ERROR_RATE_LIMITED) {
        const char *after = http_header(response, "retry-after");
        double seconds = after ? g_ascii_strtod(after, NULL) : 0;
        rate_limiter_hold(api->limiter, method->name, seconds > 0 ? MIN(seconds, MAX_RETRY_AFTER_S) : 1);
        return or_null(fail(error, ERROR_RATE_LIMITED, "Slack's limit on %s is used up", method->name));
    }
    if (response->status != 200 || !json_is_object(reply))
        return or_null(fail(error, ERROR_UNAVAILABLE, "Slack answered %s with HTTP %ld%s", method->name,
                            response->status, response->status == 200 ? " but no JSON" : ""));
    if (!json_get_bool(reply, "ok", false))
        return or_null(fail_refused(method, reply, error));
    json_object_set_new(reply, "x-oauth-scopes", json_text(http_header(response, "x-oauth-scopes")));
    return json_steal(&reply);
}

static const Method *find_method(const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(methods); i++)
        if (g_str_equal(methods[i].name, name))
            return &methods[i];
    g_error("the Slack method %s has no row", name);
}

static void reject(SlackApi *api, const GError *reason)
{
    cancel_trigger(api->rejected, reason);
    if (api->on_rejected)
        api->on_rejected(api->on_rejected_data);
}

json_t *slack_call_for_take(SlackApi *api, const char *person, const char *name, json_t *args, Priority priority,
                            GError **error)
{
    json_auto_t *owned = args;
    const Method *method = find_method(name);
    RateLimit limit = {.method = name,
                       .channel = method->per_channel ? json_get_text(owned, "channel", NULL) : NULL,
                       .per_minute = setting_switch(api->config, SETTING_slack_pacing) ? method->per_minute : 0,
                       .burst = method->burst,
                       .person = person};
    Wait patience = wait_within(api->wait, PATIENCE_S);
    while (rate_limiter_take(api->limiter, &limit, priority, patience, error)) {
        g_autoptr(GError) problem = NULL;
        Wait wait = wait_within(api->wait, (priority & PRIORITY_NO_WAIT) ? HURRIED_CALL_S : CALL_S);
        json_t *reply = call_once(api, method, owned, wait, &problem);
        if (reply)
            return reply;
        if (error_is(problem, ERROR_BAD_CREDENTIALS))
            reject(api, problem);
        if (!error_is(problem, ERROR_RATE_LIMITED))
            return or_null(fail_take(error, &problem));
    }
    return NULL;
}

json_t *slack_call_take(SlackApi *api, const char *name, json_t *args, Priority priority, GError **error)
{
    return slack_call_for_take(api, NULL, name, args, priority, error);
}

/* A few very long messages must not hide the others, so a page that is too large is asked for in smaller ones. */
static json_t *read_page(SlackApi *api, const char *method, json_t *args, Priority priority, GError **error)
{
    for (;;) {
        g_autoptr(GError) problem = NULL;
        json_t *reply = slack_call_take(api, method, json_incref(args), priority, &problem);
        int64_t size = json_get_int(args, "limit", 1);
        if (!error_is(problem, ERROR_TOO_LARGE) || size == 1)
            return reply ? reply : or_null(fail_take(error, &problem));
        json_object_set_new(args, "limit", json_integer(MAX(size / 4, 1)));
    }
}

/* Whether there is another page, for which it then sets the arguments. */
static bool turn_page(json_t *args, const json_t *reply)
{
    const char *cursor = json_get_text(json_object_get(reply, "response_metadata"), "next_cursor", "");
    return *cursor && json_object_set_new(args, "cursor", json_string(cursor)) == 0;
}

bool slack_visit_all_take(SlackApi *api, const char *method, json_t *args, const char *member,
                          void (*visit)(void *data, const json_t *item), void *data, GError **error)
{
    json_auto_t *owned = args;
    json_object_set_new(owned, "limit", json_integer(WHOLE_LIST_PAGE_SIZE));
    for (int page = 0; page < MAX_WHOLE_LIST_PAGES; page++) {
        json_auto_t *reply = read_page(api, method, owned, PRIORITY_URGENT, error);
        const json_t *items = json_object_get(reply, member);
        if (!json_is_array(items))
            return reply && fail(error, ERROR_INVALID, "Slack's reply to %s has no %s", method, member);
        for (size_t i = 0; i < json_array_size(items); i++)
            visit(data, json_array_get(items, i));
        if (!turn_page(owned, reply))
            return true;
    }
    return fail(error, ERROR_TOO_LARGE, "Slack's reply to %s has more than %d pages", method, MAX_WHOLE_LIST_PAGES);
}

json_t *slack_list_take(SlackApi *api, const char *method, json_t *args, const char *member, Priority priority,
                        GError **error)
{
    json_auto_t *owned = args;
    json_auto_t *all = json_array();
    size_t weight = 0;
    json_object_set_new(owned, "limit", json_integer(PAGE_SIZE));
    for (int page = 0; page < MAX_PAGES && weight < MAX_LIST_MIB << 20; page++) {
        json_auto_t *reply = read_page(api, method, owned, priority, error);
        if (!reply)
            return NULL;
        json_array_extend(all, json_object_get(reply, member));
        weight += json_weight(reply);
        if (!turn_page(owned, reply))
            break;
    }
    return json_steal(&all);
}

bool slack_api_identify(SlackApi *api, GError **error)
{
    json_auto_t *reply = slack_call_take(api, "auth.test", json_object(), PRIORITY_URGENT, error);
    if (!reply || !json_require_text(reply, "user_id", error) || !json_require_text(reply, "team_id", error))
        return false;
    api->team = g_strdup(json_get_text(reply, "team", ""));
    api->team_id = g_strdup(json_get_text(reply, "team_id", ""));
    api->team_url = g_strdup(json_get_text(reply, "url", ""));
    api->enterprise_id = g_strdup(json_get_text(reply, "enterprise_id", ""));
    api->bot_user = g_strdup(json_get_text(reply, "user_id", ""));
    api->bot_name = g_strdup(json_get_text(reply, "user", ""));
    api->bot_id = g_strdup(json_get_text(reply, "bot_id", ""));
    api->scopes = g_strdup(json_get_text(reply, "x-oauth-scopes", ""));
    return true;
}

bool slack_may_retry(const GError *error)
{
    ErrorCode code = error_code(error);
    return code != ERROR_INVALID && code != ERROR_PERMISSION_DENIED && code != ERROR_TOO_LARGE &&
           code != ERROR_NOT_FOUND;
}
