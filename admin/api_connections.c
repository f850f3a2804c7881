/* Routes that connect Slack, the model and the forge. */
#include <inttypes.h>
#include <string.h>

#include "admin/api.h"
#include "base/error.h"
#include "base/http/url.h"
#include "base/json.h"
#include "base/text.h"
#include "bot/chat/slack/api.h"
#include "bot/chat/slack/slack.h"
#include "bot/config/connections.h"
#include "bot/config/edits.h"
#include "bot/store/facts.h"
#include "git/forge/manifest.h"

#define MANIFEST_FACT "github_manifest"
enum { MANIFEST_LIFE_MS = 3600000, CALL_TIMEOUT_S = 30 };

static json_t *list_connections(ApiCall *call, GError **error G_GNUC_UNUSED)
{
    return connections_describe(call->bot->connections);
}

/* {"values": {NAME: VALUE, or null to remove it}}, or {"name", "value"} for one. */
static json_t *set_connections(ApiCall *call, GError **error)
{
    const char *name = json_get_text(call->args, "name", NULL);
    json_auto_t *values = name ? json_pack("{s:O?}", name, json_object_get(call->args, "value"))
                               : json_incref(json_object_get(call->args, "values"));
    return connections_change(call->bot->connections, values, error) ? list_connections(call, error) : NULL;
}

static json_t *describe_slack_app(ApiCall *call G_GNUC_UNUSED, GError **error G_GNUC_UNUSED)
{
    g_autofree char *link = slack_manifest_link();
    return json_pack("{s:s, s:s}", "link", link, "manifest", slack_manifest());
}

/* Gives a role to a Slack member, having asked Slack that there is one. */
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
    json_auto_t *reply = slack_call_take(api, "users.info", json_pack("{s:s}", "user", id), PRIORITY_URGENT, error);
    if (!reply)
        return or_null(
            fail_next_step(error, "In Slack, open the person's profile, then its menu, and choose Copy member ID."));
    const json_t *user = json_object_get(reply, "user");
    const char *name = json_get_text(json_object_get(user, "profile"), "real_name", json_get_text(user, "name", id));
    json_auto_t *person =
        json_pack("{s:s, s:s, s:s}", "person", id, "role", json_get_text(call->args, "role", ""), "name", name);
    json_auto_t *changed = api_change_rules(call, edit_person, person, error);
    return changed ? json_steal(&person) : NULL;
}

typedef struct {
    Secret *kind, *url, *api_url;
} Addresses;

static void addresses_clear(Addresses *addresses)
{
    g_free(addresses->kind);
    g_free(addresses->url);
    g_free(addresses->api_url);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Addresses, addresses_clear)

static ForgeConfig read_addresses(const Bot *bot, Addresses *held)
{
    *held = (Addresses){connection_get(bot->connections, "THIMBLE_FORGE"),
                        connection_get(bot->connections, "THIMBLE_FORGE_URL"),
                        connection_get(bot->connections, "THIMBLE_FORGE_API_URL")};
    return (ForgeConfig){.kind = held->kind, .url = held->url, .api_url = held->api_url};
}

/* GitHub hands over an App's key once, so find out before it does whether the key can be saved. */
static bool check_app_can_be_saved(const Bot *bot, GError **error)
{
    json_auto_t *rows = connections_describe(bot->connections);
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        if (!g_str_has_prefix(json_get_text(row, "name", ""), "THIMBLE_GITHUB_") ||
            !g_str_equal(json_get_text(row, "source", ""), "environment"))
            continue;
        return fail(error, ERROR_CONFLICT,
                    "a GitHub App is already set in the service's environment" NEXT_STEP
                    "Remove its id and key there, and restart the service.");
    }
    return true;
}

/* {"redirect_url": the page's own, "organization"?} */
static json_t *begin_github_app(ApiCall *call, GError **error)
{
    const char *redirect = json_get_text(call->args, "redirect_url", "");
    g_autoptr(Url) checked = url_parse(redirect, error);
    g_autofree char *state = text_random_hex(16);
    json_auto_t *pending = json_pack("{s:s, s:s, s:I}", "state", state, "person", call->actor, "expires_ms",
                                     (json_int_t)now_ms() + MANIFEST_LIFE_MS);
    if (!checked || !check_app_can_be_saved(call->bot, error) ||
        !fact_set_document(call->bot->store, MANIFEST_FACT, pending, error))
        return NULL;
    g_auto(Addresses) held = {0};
    ForgeConfig config = read_addresses(call->bot, &held);
    return forge_manifest_form(&config, json_get_text(call->args, "organization", NULL), redirect, state, error);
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
    g_auto(Addresses) held = {0};
    ForgeConfig config = read_addresses(call->bot, &held);
    json_auto_t *app = forge_manifest_convert(&config, json_get_text(call->args, "code", ""),
                                              wait_within(call->wait, CALL_TIMEOUT_S), error);
    if (!app)
        return NULL;
    json_auto_t *values =
        json_pack("{s:o, s:O}", "THIMBLE_GITHUB_APP_ID", json_sprintf("%" PRId64, json_get_int(app, "id", 0)),
                  "THIMBLE_GITHUB_KEY", json_object_get(app, "pem"));
    if (!connections_change(call->bot->connections, values, error) ||
        !fact_set_document(call->bot->store, MANIFEST_FACT, NULL, error))
        return NULL;
    return json_pack("{s:O}", "install_url", json_object_get(app, "install_url"));
}

const ApiRoute connection_routes[] = {
    {"connection.list", FOR_ADMINS, .run = list_connections},
    {"connection.set", FOR_ADMINS, "name values", .run = set_connections},
    {"slack.manifest", FOR_ADMINS, .run = describe_slack_app},
    {"people.add", FOR_ADMINS, "person role", .run = add_slack_person, .previews = true},
    {"github.begin_app", FOR_ADMINS, "organization", .run = begin_github_app},
    {"github.finish_app", FOR_ADMINS, "", .run = finish_github_app},
    {0},
};
