/* Routes that read and change the rules. */
#include <string.h>

#include "admin/api.h"
#include "base/error_field.h"
#include "base/json.h"
#include "bot/chat/slack/messages.h"
#include "bot/config/edits.h"
#include "bot/config/settings.h"
#include "bot/repos/examine.h"
#include "bot/repos/signing.h"

enum { LOOKUP_S = 15 };

static json_t *list_settings(ApiCall *call, GError **error G_GNUC_UNUSED)
{
    g_autoptr(Rules) rules = rules_get(call->bot->config);
    return settings_describe(rules);
}

static json_t *get_setting(ApiCall *call, GError **error)
{
    const char *key = json_get_text(call->args, "key", "");
    json_auto_t *all = list_settings(call, error);
    for (size_t i = 0; i < json_array_size(all); i++)
        if (g_str_equal(json_get_text(json_array_get(all, i), "key", ""), key))
            return json_incref(json_array_get(all, i));
    return or_null(setting_fail_unknown(key, error));
}

static json_t *set_setting(ApiCall *call, GError **error)
{
    if (json_object_get(call->args, "values"))
        return api_change_rules(call, edit_setting, call->args, error);
    json_auto_t *known = get_setting(call, error);
    json_auto_t *changed = known ? api_change_rules(call, edit_setting, call->args, error) : NULL;
    return changed ? get_setting(call, error) : NULL;
}

static json_t *list_grants(ApiCall *call, GError **error G_GNUC_UNUSED)
{
    g_autoptr(Rules) rules = rules_get(call->bot->config);
    return grants_describe(rules, json_get_text(call->args, "agent", NULL));
}

/* Learns from the forge how it spells the name, and binds the grant to its id. */
static bool examine_grant(ApiCall *call, Forge *forge, const char *name, json_t *grant, json_t *problems,
                          GError **error)
{
    g_auto(Examined) examined = {0};
    Examination asked = {forge, {.name = name}, .write = !json_get_bool(grant, "read_only", false)};
    if (!repos_examine(call->bot->repos, &asked, &examined, call->wait, error))
        return false;
    json_object_set_new(grant, "repo", json_text(examined.repository->full_name));
    json_object_set_new(grant, "forge_id", json_integer(examined.repository->id));
    for (guint i = 0; i < examined.problems->len; i++)
        json_array_append_new(problems, error_to_json(examined.problems->pdata[i]));
    return true;
}

static bool resolve_grant(ApiCall *call, const char *name, json_t *grant, json_t *problems, GError **error)
{
    const char *url = json_get_text(grant, "url", NULL);
    if (url && grant_is_whole_owner(name))
        return fail(error, ERROR_INVALID, "a grant for a whole owner cannot have a URL");
    if (url)
        return repos_check_url(call->bot->repos, url, call->wait, error) || fail_field(error, "url");
    g_autoptr(Forge) forge = repos_forge(call->bot->repos, error);
    if (forge && !grant_typed_is_on(json_get_text(call->args, "repo", ""), forge_url(forge)))
        fail(error, ERROR_INVALID,
             "that address is not on the connected forge, %s" NEXT_STEP
             "For a repository on another server, give a name such as %s, and the address as its Git URL (`--url`).",
             forge_url(forge), name);
    else if (forge && (grant_is_whole_owner(name) || examine_grant(call, forge, name, grant, problems, error)))
        return true;
    return fail_field(error, "repo");
}

static json_t *add_grant(ApiCall *call, GError **error)
{
    g_autofree char *name = grant_parse_name(json_get_text(call->args, "repo", ""), error);
    if (!name)
        return or_null(fail_field(error, "repo"));
    json_auto_t *grant = json_pack(
        "{s:s, s:s, s:b, s:s*}", "repo", name, "agent", json_get_text(call->args, "agent", DEFAULT_AGENT), "read_only",
        json_get_bool(call->args, "read_only", false), "url", json_get_text(call->args, "url", NULL));
    json_auto_t *problems = json_array();
    json_auto_t *changed =
        resolve_grant(call, name, grant, problems, error) ? api_change_rules(call, edit_add_grant, grant, error) : NULL;
    g_autoptr(Rules) rules = rules_get(call->bot->config);
    const AgentRules *agent = rules_agent(rules, json_get_text(grant, "agent", NULL));
    json_object_set_new(grant, "needs_channel", json_boolean(agent && !*agent->channels));
    json_object_set_new(grant, "problems", secret_mask_json(problems));
    return changed ? json_steal(&grant) : NULL;
}

static json_t *get_signing_key(ApiCall *call, GError **error)
{
    g_autofree char *key = signing_public_key(call->bot->repos, json_get_bool(call->args, "replace", false), error);
    return key ? json_pack("{s:s}", "key", key) : NULL;
}

static json_t *describe_recipe(ApiCall *call, GError **error)
{
    const char *repo = json_require_text(call->args, "repo", error);
    bool fetches = json_get_bool(call->args, "fetch", true);
    return repo ? proofs_describe(call->bot->proofs, repo, fetches, call->wait, error) : NULL;
}

static json_t *prove_recipe(ApiCall *call, GError **error)
{
    const char *repo = json_require_text(call->args, "repo", error);
    bool waits = json_get_bool(call->args, "wait", false);
    return repo && proofs_ask(call->bot->proofs, repo, waits, call->wait, error)
               ? proofs_describe(call->bot->proofs, repo, false, call->wait, error)
               : NULL;
}

static json_t *list_people(ApiCall *call, GError **error G_GNUC_UNUSED)
{
    g_autoptr(Rules) rules = rules_get(call->bot->config);
    return json_pack("{s:O, s:O}", "people", json_object_get(rules->document, "people"), "roles",
                     json_object_get(rules->document, "roles"));
}

/* Only Slack's own word refuses someone: roles can be given while it is away, and always be taken. */
static json_t *set_person(ApiCall *call, GError **error)
{
    if (!api_try_rules(call, edit_person, call->args, error))
        return NULL;
    const char *typed = json_get_text(call->args, "person", "");
    g_autofree char *id = g_strconcat(strchr(typed, ':') ? "" : SLACK_PERSON, typed, NULL);
    g_autoptr(Rules) rules = rules_get(call->bot->config);
    bool steps_down = rules_person(rules, id) && g_str_equal(json_get_text(call->args, "role", ""), "member");
    g_autoptr(GError) problem = NULL;
    if (!steps_down && !directory_look_up(call->bot->directory, id, wait_within(call->wait, LOOKUP_S), &problem) &&
        error_is(problem, ERROR_NOT_FOUND))
        return or_null(fail_take(error, &problem) || fail_field(error, "person"));
    return api_change_rules(call, edit_person, call->args, error);
}

const ApiRoute rules_routes[] = {
    {"config.list", FOR_ADMINS, .run = list_settings},
    {"config.get", FOR_ADMINS, .run = get_setting},
    {"config.set", FOR_ADMINS, "key value values", .run = set_setting, .previews = true},
    {"grant.list", FOR_ADMINS, .run = list_grants},
    {"grant.add", FOR_ADMINS, "repo read_only agent", .run = add_grant, .previews = true},
    {"grant.remove", FOR_ADMINS, "repo agent with_access", .edit = edit_remove_grant},
    {"repo.recipe", FOR_ADMINS, "repo step command steps", .edit = edit_recipe},
    {"repo.steps", FOR_ADMINS, .run = describe_recipe},
    {"repo.prove", FOR_ADMINS, "repo", .run = prove_recipe},
    {"repo.variable", FOR_ADMINS, "repo name", .edit = edit_variable},
    {"repo.excuse", FOR_ADMINS, "repo test remove", .edit = edit_excused_test},
    {"repo.default", FOR_ADMINS, "channel repo", .edit = edit_channel_repo},
    {"signing.key", FOR_ADMINS, "replace", .run = get_signing_key},
    {"people.list", FOR_ADMINS, .run = list_people},
    {"people.set", FOR_ADMINS, "person role", .run = set_person, .previews = true},
    {"people.permit", FOR_ADMINS, "role permission state", .edit = edit_permission},
    {0},
};
