/* The app's manifest, and the test of an app that was made from it. */
#include <string.h>

#include "base/embed.h"
#include "base/error.h"
#include "base/json.h"
#include "bot/chat/slack/setup.h"
#include "bot/chat/slack/slack.h"
#include "bot/chat/slack/socket_client.h"

extern const EmbeddedFile slack_files[];

const char *slack_manifest(void)
{
    return embedded_find(slack_files, "manifest.json")->data;
}

static json_t *parse_manifest(void)
{
    return json_parse(slack_manifest(), strlen(slack_manifest()), NULL);
}

char *slack_manifest_link(void)
{
    json_auto_t *manifest = parse_manifest();
    g_autofree char *compact = json_format(manifest);
    g_autofree char *escaped = g_uri_escape_string(compact, NULL, FALSE);
    return g_strconcat("https://api.slack.com/apps?new_app=1&manifest_json=", escaped, NULL);
}

bool slack_check_scopes(const SlackApi *api, GError **error)
{
    json_auto_t *manifest = parse_manifest();
    const json_t *wanted = json_object_get(json_object_get(json_object_get(manifest, "oauth_config"), "scopes"), "bot");
    g_auto(GStrv) granted = g_strsplit_set(api->scopes, ", ", -1);
    g_autoptr(GString) missing = g_string_new(NULL);
    for (size_t i = 0; *api->scopes && i < json_array_size(wanted); i++) {
        const char *scope = json_string_value(json_array_get(wanted, i));
        if (!g_strv_contains((const char *const *)granted, scope))
            g_string_append_printf(missing, "%s%s", missing->len > 0 ? ", " : "", scope);
    }
    if (missing->len == 0)
        return true;
    return fail(error, ERROR_PERMISSION_DENIED,
                "SLACK_BOT_TOKEN lacks the scopes %s" NEXT_STEP
                "Add them under OAuth & Permissions at https://api.slack.com/apps, and reinstall the app.",
                missing->str);
}

json_t *slack_check(Chat *chat, Wait wait, GError **error)
{
    g_autoptr(SlackApi) api = slack_api_new(chat->config, chat->connections, wait, error);
    if (!api || !slack_api_identify(api, error) || !slack_check_scopes(api, error))
        return NULL;
    g_autoptr(Secret) url = slack_socket_url(api, error);
    return url ? json_pack("{ss ss}", "team", api->team, "bot_user", api->bot_name) : NULL;
}
