#include "git/forge/driver.h"

#include <string.h>

#include "base/error.h"
#include "base/text.h"

char *driver_default_api_url(const Forge *forge)
{
    return g_strconcat(forge->url, forge->driver->api_path, NULL);
}

bool driver_set_token(Forge *forge, const ForgeConfig *config, GError **error)
{
    if (text_is_empty(config->token))
        return fail(error, ERROR_NOT_CONFIGURED,
                    "Thimble has no credential for %s" NEXT_STEP "Make a token at %s%s and set THIMBLE_FORGE_TOKEN.",
                    forge->driver->title, forge->url, forge->driver->token_page);
    forge->credential_kind = "token";
    forge->token = g_strstrip(g_strdup(config->token));
    secret_register(forge->token);
    return true;
}

ForgeReply *driver_send_with_token(Forge *forge, const ForgeRequest *request, ForgeScope scope G_GNUC_UNUSED, Wait wait,
                                   GError **error)
{
    return forge_send(forge, request, forge->token, wait, error);
}

bool driver_fail_token(const Forge *forge, const char *message, GError **error)
{
    return fail(error, ERROR_BAD_CREDENTIALS,
                "%s refused THIMBLE_FORGE_TOKEN: %s" NEXT_STEP
                "Make a new token at %s%s and set THIMBLE_FORGE_TOKEN to it.",
                forge->driver->title, message, forge->url, forge->driver->token_page);
}

Secret *driver_git_token(Forge *forge, ForgeRepo repo G_GNUC_UNUSED, ForgeAccess access G_GNUC_UNUSED,
                         bool fresh G_GNUC_UNUSED, Wait wait G_GNUC_UNUSED, GError **error G_GNUC_UNUSED)
{
    return g_strdup(forge->token);
}

char *driver_comment_text(const ForgeLineComment *comment, const char *info)
{
    const char *lines = comment->suggestion;
    if (!lines)
        return g_strdup(comment->body);
    g_autoptr(GString) fence = g_string_new("```");
    while (strstr(lines, fence->str))
        g_string_append_c(fence, '`');
    return g_strconcat(comment->body, "\n\n", fence->str, info, "\n", lines,
                       *lines && !g_str_has_suffix(lines, "\n") ? "\n" : "", fence->str, NULL);
}
