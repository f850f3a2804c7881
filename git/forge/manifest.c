#include "git/forge/manifest.h"

#include "base/error.h"
#include "base/http/http.h"
#include "base/json.h"
#include "base/text.h"
#include "git/forge/driver.h"

/* A forge with no credential of its own yet, for its addresses alone. */
static Forge *github_at(const ForgeConfig *config, GError **error)
{
    g_autoptr(Forge) forge =
        forge_new(&(ForgeConfig){config->kind, config->url, config->api_url, .token = "none"}, error);
    if (!forge || forge->driver->has_apps)
        return g_steal_pointer(&forge);
    return or_null(fail(error, ERROR_INVALID, "%s has no Apps; connect it with a token", forge->driver->title));
}

json_t *forge_manifest_form(const ForgeConfig *config, const char *organization, const char *redirect_url,
                            const char *state, GError **error)
{
    g_autoptr(Forge) forge = github_at(config, error);
    if (!forge)
        return NULL;
    g_autofree char *escaped = g_uri_escape_string(organization ? organization : "", NULL, FALSE);
    /* Apps' names are unique across GitHub. The person can change it on GitHub's own page. */
    g_autofree char *suffix = text_random_hex(3);
    json_auto_t *manifest =
        json_pack("{s:s+, s:s, s:s, s:b, s:{s:s, s:s, s:s, s:s, s:s, s:s, s:s, s:s}}", "name", "thimble-", suffix,
                  "url", redirect_url, "redirect_url", redirect_url, "public", false, "default_permissions", "metadata",
                  "read", "contents", "write", "pull_requests", "write", "workflows", "write", "issues", "write",
                  "checks", "read", "statuses", "write", "actions", "read");
    g_autofree char *text = json_format(manifest);
    return json_pack("{s:o, s:s}", "action",
                     json_sprintf("%s%s%s/settings/apps/new?state=%s", forge->url, *escaped ? "/organizations/" : "",
                                  escaped, state),
                     "manifest", text);
}

json_t *forge_manifest_convert(const ForgeConfig *config, const char *code, Wait wait, GError **error)
{
    g_autoptr(Forge) forge = github_at(config, error);
    if (!forge)
        return NULL;
    const char *const headers[] = {forge->driver->accept, forge->driver->version_header, NULL};
    g_autofree char *escaped = g_uri_escape_string(code, NULL, FALSE);
    g_autofree char *url = g_strdup_printf("%s/app-manifests/%s/conversions", forge->api_url, escaped);
    g_autoptr(HttpResponse) response =
        http_send(&(HttpRequest){.method = "POST", .url = url, .headers = headers, .never_resend = true}, wait, error);
    if (!response)
        return NULL;
    json_auto_t *app = http_json(response);
    if (response->status != 201 || !json_get_int(app, "id", 0) || !json_get_text(app, "pem", NULL))
        return or_null(fail(error, ERROR_BAD_CREDENTIALS,
                            "GitHub did not hand over the App (HTTP %ld)" NEXT_STEP
                            "Its code works once, for an hour. Create the App again.",
                            response->status));
    g_autofree char *slug = g_uri_escape_string(json_get_text(app, "slug", ""), NULL, FALSE);
    /* Enterprise Server, whose API lies under its own address, lists Apps in another place. */
    const char *apps = g_str_has_suffix(forge->api_url, "/api/v3") ? "github-apps" : "apps";
    return json_pack("{s:O, s:O, s:o}", "id", json_object_get(app, "id"), "pem", json_object_get(app, "pem"),
                     "install_url", json_sprintf("%s/%s/%s/installations/new", forge->url, apps, slug));
}
