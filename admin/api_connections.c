/* Routes that connect Slack, the model and the forge. */
#include <inttypes.h>
#include <string.h>

#include "admin/api.h"
#include "base/error.h"
#include "base/error_field.h"
#include "base/http/url.h"
#include "base/json.h"
#include "base/text.h"
#include "bot/app/housekeeping.h"
#include "bot/chat/slack/api.h"
#include "bot/chat/slack/people.h"
#include "bot/chat/slack/slack.h"
#include "bot/config/connections.h"
#include "bot/config/edits.h"
#include "bot/store/facts.h"
#include "git/forge/manifest.h"
#include "git/forge/rules.h"

#define MANIFEST_FACT "github_manifest"
enum { MANIFEST_LIFE_MS = 3600000, CALL_TIMEOUT_S = 30 };

static json_t *list_connections(ApiCall *call, GError **error G_GNUC_UNUSED)
{
    return connections_describe(call->bot->connections);
}

/* The version is read first, so that it is never newer than the list. */
static json_t *get_connections(ApiCall *call, GError **error)
{
    json_int_t version = connections_last_change(call->bot->connections);
    return json_pack("{s:I, s:o}", "version", version, "connections", list_connections(call, error));
}

/* It borrows from the values, which are as connections_preview gives them. */
static ForgeConfig forge_config_of(const json_t *values)
{
    return (ForgeConfig){.kind = json_get_text(values, "THIMBLE_FORGE", NULL),
                         .url = json_get_text(values, "THIMBLE_FORGE_URL", NULL),
                         .api_url = json_get_text(values, "THIMBLE_FORGE_API_URL", NULL),
                         .token = json_get_text(values, "THIMBLE_FORGE_TOKEN", NULL),
                         .app_id = json_get_text(values, "THIMBLE_GITHUB_APP_ID", NULL),
                         .app_key = json_get_text(values, "THIMBLE_GITHUB_KEY", NULL)};
}

static bool try_forge(ApiCall *call, json_t *changes, GError **error)
{
    json_auto_t *values = connections_preview(call->bot->connections, changes, error);
    if (!values)
        return false;
    ForgeConfig config = forge_config_of(values);
    g_autoptr(Forge) forge = forge_new(&config, error);
    json_auto_t *who = forge ? forge_identity(forge, wait_within(call->wait, CALL_TIMEOUT_S), error) : NULL;
    return (who && forge_check_scopes(forge, false, wait_within(call->wait, CALL_TIMEOUT_S), error)) ||
           fail_prefix(error, "the present connection is kept, since the new one failed its test");
}

/* {"values": {NAME: VALUE, or null to remove it}}, or {"name", "value"} for one. With "base_version" it answers as
 * connection.get does. With "try_forge" it saves only if the forge then accepts the credential. */
static json_t *set_connections(ApiCall *call, GError **error)
{
    const char *name = json_get_text(call->args, "name", NULL);
    json_auto_t *values = name ? json_pack("{s:O?}", name, json_object_get(call->args, "value"))
                               : json_incref(json_object_get(call->args, "values"));
    if (json_get_bool(call->args, "try_forge", false) && !try_forge(call, values, error))
        return NULL;
    int64_t base = json_get_int(call->args, "base_version", INT64_MAX);
    if (!connections_change_from(call->bot->connections, base, values, error))
        return NULL;
    housekeeping_run_soon(call->bot->housekeeping);
    return base == INT64_MAX ? list_connections(call, error) : get_connections(call, error);
}

/* {"version"}, from the reply to the change. */
static json_t *undo_change(ApiCall *call, GError **error)
{
    int64_t version = json_get_int(call->args, "version", 0);
    return connections_undo(call->bot->connections, version, error) ? get_connections(call, error) : NULL;
}

static json_t *describe_slack_app(ApiCall *call G_GNUC_UNUSED, GError **error G_GNUC_UNUSED)
{
    g_autofree char *link = slack_manifest_link();
    return json_pack("{s:s, s:s}", "link", link, "manifest", slack_manifest());
}

/* Gives a role to a Slack member, having asked Slack that there is one who can use Thimble. */
static json_t *add_slack_person(ApiCall *call, GError **error)
{
    const char *typed = json_require_text(call->args, "person", error);
    g_autoptr(SlackApi) api =
        typed ? slack_api_new(call->bot->config, call->bot->connections, wait_within(call->wait, CALL_TIMEOUT_S), error)
              : NULL;
    if (!api)
        return NULL;
    g_autofree char *id =
        g_strstrip(g_ascii_strup(g_str_has_prefix(typed, "slack:") ? typed + strlen("slack:") : typed, -1));
    Sender member;
    if (!people_examine(api, call->bot->store, id, &member, error))
        return or_null(fail_field(error, "person"));
    json_auto_t *person =
        json_pack("{s:s, s:s, s:s}", "person", id, "role", json_get_text(call->args, "role", ""), "name", member.name);
    json_auto_t *changed = api_change_rules(call, edit_person, person, error);
    return changed ? json_steal(&person) : NULL;
}

static bool has_source(const json_t *rows, const char *name, const char *source)
{
    for (size_t i = 0; i < json_array_size(rows); i++)
        if (g_str_equal(json_get_text(json_array_get(rows, i), "name", ""), name))
            return g_str_equal(json_get_text(json_array_get(rows, i), "source", ""), source);
    return false;
}

/* What makes room for a new App: every saved value of the forge goes, but for the addresses of the App's GitHub.
 * Those are `url` and `api_url`, or else the present ones if they are a GitHub's. */
static json_t *changes_for_app(ApiCall *call, GError **error)
{
    json_auto_t *rows = connections_describe(call->bot->connections);
    if (has_source(rows, "THIMBLE_GITHUB_APP_ID", "environment") ||
        has_source(rows, "THIMBLE_GITHUB_KEY", "environment"))
        return or_null(fail(error, ERROR_CONFLICT,
                            "a GitHub App is already set in the service's environment" NEXT_STEP
                            "Remove its id and key there, and restart the service."));
    g_autoptr(Secret) kind = connection_get(call->bot->connections, "THIMBLE_FORGE");
    g_autoptr(Secret) url = connection_get(call->bot->connections, "THIMBLE_FORGE_URL");
    g_autoptr(Secret) api_url = connection_get(call->bot->connections, "THIMBLE_FORGE_API_URL");
    bool stays = !kind || g_ascii_strcasecmp(kind, "github") == 0;
    json_t *changes =
        json_pack("{s:n, s:n, s:n, s:n, s:s?, s:s?}", "THIMBLE_FORGE", "THIMBLE_FORGE_TOKEN", "THIMBLE_GITHUB_APP_ID",
                  "THIMBLE_GITHUB_KEY", "THIMBLE_FORGE_URL", json_get_text(call->args, "url", stays ? url : NULL),
                  "THIMBLE_FORGE_API_URL", json_get_text(call->args, "api_url", stays ? api_url : NULL));
    const char *name = NULL;
    json_t *value = NULL;
    void *next = NULL;
    json_object_foreach_safe (changes, next, name, value)
        if (has_source(rows, name, "environment"))
            json_object_del(changes, name);
    return changes;
}

/* {"redirect_url": the page's own, "organization"?, "url"?, "api_url"?}. It changes no connection. GitHub hands over an
 * App's key once, so this finds out beforehand whether the key could be saved. */
static json_t *begin_github_app(ApiCall *call, GError **error)
{
    const char *redirect = json_get_text(call->args, "redirect_url", "");
    g_autoptr(Url) checked = url_parse(redirect, error);
    json_auto_t *changes = checked ? changes_for_app(call, error) : NULL;
    json_auto_t *values = changes ? connections_preview(call->bot->connections, changes, error) : NULL;
    if (!values)
        return NULL;
    g_autofree char *state = text_random_hex(16);
    ForgeConfig config = forge_config_of(values);
    json_auto_t *form =
        forge_manifest_form(&config, json_get_text(call->args, "organization", NULL), redirect, state, error);
    json_auto_t *pending = json_pack("{s:s, s:s, s:I, s:O, s:s}", "state", state, "person", call->actor, "expires_ms",
                                     (json_int_t)now_ms() + MANIFEST_LIFE_MS, "changes", changes, "action",
                                     json_get_text(form, "action", ""));
    return form && fact_set_document(call->bot->store, MANIFEST_FACT, pending, error) ? json_steal(&form) : NULL;
}

Url *api_github_form_target(const Bot *bot)
{
    json_auto_t *pending = NULL;
    if (fact_get_document(bot->store, MANIFEST_FACT, &pending, NULL) &&
        json_get_int(pending, "expires_ms", 0) >= now_ms())
        return url_parse(json_get_text(pending, "action", ""), NULL);
    return NULL;
}

static json_t *connect_app(ApiCall *call, json_t *changes, const json_t *app, GError **error)
{
    json_auto_t *before = connections_describe(call->bot->connections);
    json_object_set_new(changes, "THIMBLE_GITHUB_APP_ID", json_sprintf("%" PRId64, json_get_int(app, "id", 0)));
    json_object_set(changes, "THIMBLE_GITHUB_KEY", json_object_get(app, "pem"));
    if (!connections_change(call->bot->connections, changes, error) ||
        !fact_set_document(call->bot->store, MANIFEST_FACT, NULL, error))
        return NULL;
    return json_pack("{s:O, s:b}", "install_url", json_object_get(app, "install_url"), "removed_token",
                     has_source(before, "THIMBLE_FORGE_TOKEN", "saved"));
}

/* {"code", "state"} from GitHub's redirect. The state keeps a stranger's link from connecting a stranger's App. */
static json_t *finish_github_app(ApiCall *call, GError **error)
{
    json_auto_t *pending = NULL;
    if (!fact_get_document(call->bot->store, MANIFEST_FACT, &pending, error))
        return NULL;
    if (json_get_int(pending, "expires_ms", 0) < now_ms() ||
        !g_str_equal(json_get_text(pending, "person", ""), call->actor) ||
        !json_equal(json_object_get(pending, "state"), json_object_get(call->args, "state")))
        return or_null(
            fail(error, ERROR_INVALID,
                 "this reply from GitHub belongs to no App that you began to create in the last hour" NEXT_STEP
                 "Create the App again from the set-up page."));
    json_t *changes = json_object_get(pending, "changes");
    json_auto_t *values = connections_preview(call->bot->connections, changes, error);
    ForgeConfig config = forge_config_of(values);
    json_auto_t *app = values ? forge_manifest_convert(&config, json_get_text(call->args, "code", ""),
                                                       wait_within(call->wait, CALL_TIMEOUT_S), error)
                              : NULL;
    return app ? connect_app(call, changes, app, error) : NULL;
}

const ApiRoute connection_routes[] = {
    {"connection.list", FOR_ADMINS, .run = list_connections,
     .about = "List the connections' variables, with credentials masked",
     .gives = "a list with each one's `name`, `value` and `source`, and whether it is `secret`"},
    {"connection.get", FOR_ADMINS, .run = get_connections,
     .about = "List the connections' variables with the version of their last change",
     .gives = "the `version`, and the `connections` as in `connection.list`"},
    {"connection.set", FOR_ADMINS, "name values", .run = set_connections,
     .about = "Save or remove connections' variables, all or none",
     .gives = "the same as `connection.list`; with `base_version`, the same as `connection.get`",
     .arguments = ARGUMENTS(
         {"values", ARG_OBJECT,
          "each value under its variable's name, or null to remove it; required unless `name` is given"},
         {"name", ARG_TEXT, "one variable's name"}, {"value", ARG_TEXT, "its value; without one it is removed"},
         {"base_version", ARG_NUMBER,
          "the version from `connection.get`; a later change to the same service then causes `conflict`"},
         {"try_forge", ARG_SWITCH, "save only if the forge accepts the new credential"})},
    {"connection.undo", FOR_ADMINS, "", .run = undo_change,
     .about = "Take back the last change to the connections, within a quarter of an hour",
     .gives = "the same as `connection.get`",
     .arguments = ARGUMENTS({"version", ARG_NUMBER | ARG_REQUIRED, "the version that the change made"})},
    {"slack.manifest", FOR_ADMINS, .run = describe_slack_app, .about = "Show how to create the Slack app",
     .gives = "the `link` that creates it, and its `manifest`"},
    {"people.add", FOR_ADMINS, "person role", .run = add_slack_person, .previews = true,
     .about = "Give a person a role, after asking Slack whether they can use Thimble",
     .gives = "the `person`, their `role` and their `name`",
     .arguments = ARGUMENTS({"person", ARG_TEXT | ARG_REQUIRED, "a Slack member id"},
                            {"role", ARG_TEXT | ARG_REQUIRED, "`owner`, `admin` or `member`"})},
    {"github.begin_app", FOR_ADMINS, "organization", .run = begin_github_app,
     .about = "Begin to create a GitHub App, changing no connection yet",
     .gives = "the `manifest`, and the address to which a browser posts it as `action`",
     .arguments =
         ARGUMENTS({"redirect_url", ARG_TEXT | ARG_REQUIRED, "where GitHub sends the browser afterwards"},
                   {"organization", ARG_TEXT, "the organisation that is to own the App, if not the person"},
                   {"url", ARG_TEXT, "the address of the GitHub server, if not the connected one or github.com"},
                   {"api_url", ARG_TEXT, "the address of its API, if that cannot be derived"})},
    {"github.finish_app", FOR_ADMINS, "", .run = finish_github_app,
     .about = "Connect the GitHub App that the caller began to create in the last hour",
     .gives = "the App's `install_url`, and `removed_token` if it took the place of a token",
     .arguments = ARGUMENTS({"code", ARG_TEXT | ARG_REQUIRED, "from GitHub's redirect"},
                            {"state", ARG_TEXT | ARG_REQUIRED, "from GitHub's redirect"})},
    {0},
};
