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
    return grants_describe(rules, (Grantee){.agent = json_get_text(call->args, "agent", NULL)});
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
    const char *typed = json_get_text(call->args, "repo", "");
    if (forge && !g_str_has_prefix(typed, name) && !grant_typed_is_on(typed, forge_url(forge)))
        fail(error, ERROR_INVALID,
             "that address is not on the connected forge, %s" NEXT_STEP
             "For a repository on another server, give a name such as %s, and the address as its Git URL (`--url`).",
             forge_url(forge), name);
    else if (forge && !forge_has_nested_groups(forge) && strchr(name, '/') != strrchr(name, '/'))
        fail(error, ERROR_INVALID,
             "the connected forge has no groups within groups" NEXT_STEP "Give the repository as OWNER/NAME.");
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
    {"config.list", FOR_ADMINS, .run = list_settings, .about = "List the settings",
     .gives = "a list with each setting's `key`, `value`, `default`, `type` and `help`"},
    {"config.get", FOR_ADMINS, .run = get_setting, .about = "Show one setting",
     .gives = "the setting, as in `config.list`",
     .arguments = ARGUMENTS({"key", ARG_TEXT | ARG_REQUIRED, "the setting's name"})},
    {"config.set", FOR_ADMINS, "key value values", .run = set_setting, .previews = true,
     .about = "Change one setting, or several at once",
     .gives = "the setting as in `config.list`; for `values`, the new `version` of the rules",
     .arguments = ARGUMENTS(
         {"key", ARG_TEXT, "the setting's name; required unless `values` is given"},
         {"value", ARG_TEXT | ARG_NUMBER | ARG_SWITCH, "its new value; without one it goes back to its default"},
         {"values", ARG_OBJECT, "several settings, each value under its name"})},
    {"grant.list", FOR_ADMINS, .run = list_grants, .about = "List the grants",
     .gives = "a list with each grant's `agent`, `repo`, `write` and `url`",
     .arguments = ARGUMENTS({"agent", ARG_TEXT, "only this agent's"})},
    {"grant.add", FOR_ADMINS, "repo read_only agent", .run = add_grant, .previews = true,
     .about = "Grant a repository to an agent, after checking that it can be reached",
     .gives =
         "the grant, the `problems` that would hinder work there, and `needs_channel` if the agent has no channel yet",
     .arguments = ARGUMENTS(
         {"repo", ARG_TEXT | ARG_REQUIRED,
          "`OWNER/NAME`, its address on the forge, or `OWNER/*` for all of an owner's"},
         {"agent", ARG_TEXT, "the agent, if not the default one"}, {"read_only", ARG_SWITCH, "allow no pushes"},
         {"url", ARG_TEXT, "an https URL or the path of a local bare repository, which needs no forge"})},
    {"grant.remove", FOR_ADMINS, "repo agent with_access", .edit = edit_remove_grant,
     .about = "Revoke a grant, stopping work on it at once",
     .arguments = ARGUMENTS(
         {"repo", ARG_TEXT | ARG_REQUIRED, "`OWNER/NAME` or `OWNER/*`"}, {"agent", ARG_TEXT, "from this agent only"},
         {"with_access", ARG_SWITCH, "go ahead even if the agent's grant of the whole owner then gives it more"})},
    {"repo.recipe", FOR_ADMINS, "repo step command steps", .edit = edit_recipe,
     .about = "Override steps of a repository's recipe, or undo that",
     .arguments = ARGUMENTS(
         REPO_ARGUMENT,
         {"step", ARG_TEXT, "`setup`, `start`, `check`, `dev` or `screenshot`; required unless `steps` is given"},
         {"command", ARG_TEXT, "the step's command; without one the override is removed"},
         {"steps", ARG_OBJECT, "several steps, each command or null under its step's name"})},
    {"repo.steps", FOR_ADMINS, .run = describe_recipe, .about = "Show the recipe of a repository's default branch",
     .gives = "the recipe's steps, the `commit`, the last `proof`, and whether one is under way as `proving`",
     .arguments =
         ARGUMENTS(REPO_ARGUMENT,
                   {"fetch", ARG_SWITCH, "false lets a recent fetch do; by default the repository is fetched first"})},
    {"repo.prove", FOR_ADMINS, "repo", .run = prove_recipe, .about = "Run a repository's recipe in a clean workspace",
     .gives = "the same as `repo.steps`",
     .arguments = ARGUMENTS(REPO_ARGUMENT, {"wait", ARG_SWITCH, "answer only when the proof has ended"})},
    {"repo.variable", FOR_ADMINS, "repo name", .edit = edit_variable,
     .about = "Set or remove a repository's test-only variable",
     .arguments = ARGUMENTS(REPO_ARGUMENT, {"name", ARG_TEXT | ARG_REQUIRED, "the variable's name"},
                            {"value", ARG_TEXT, "its value; without one it is removed"})},
    {"repo.excuse", FOR_ADMINS, "repo test remove", .edit = edit_excused_test,
     .about = "Mark a test that cannot pass in a workspace, so that receipts can pass without it",
     .arguments = ARGUMENTS(
         REPO_ARGUMENT,
         {"test", ARG_TEXT | ARG_REQUIRED, "its name as a receipt gives it, in which `*` and `?` are wildcards"},
         {"remove", ARG_SWITCH, "take the mark away"})},
    {"repo.default", FOR_ADMINS, "channel repo", .edit = edit_channel_repo,
     .about = "Set or remove a channel's default repository",
     .arguments = ARGUMENTS({"channel", ARG_TEXT | ARG_REQUIRED, "the Slack channel's id"},
                            {"repo", ARG_TEXT, "`OWNER/NAME`; without one the default is removed"})},
    {"signing.key", FOR_ADMINS, "replace", .run = get_signing_key,
     .about = "Show the public key with which commits are signed", .gives = "the `key`",
     .arguments = ARGUMENTS({"replace", ARG_SWITCH, "first replace it with a new one"})},
    {"people.list", FOR_ADMINS, .run = list_people, .about = "List who has which role, and what each role may do",
     .gives = "`people` and `roles`, as in the rules"},
    {"people.set", FOR_ADMINS, "person role", .run = set_person, .previews = true,
     .about = "Give a person a role, even while Slack cannot be reached", .gives = "the new `version` of the rules",
     .arguments = ARGUMENTS({"person", ARG_TEXT | ARG_REQUIRED, "a Slack member id"},
                            {"role", ARG_TEXT | ARG_REQUIRED, "`owner`, `admin` or `member`"},
                            {"name", ARG_TEXT, "the name to show for them"})},
    {"people.permit", FOR_ADMINS, "role permission state", .edit = edit_permission,
     .about = "Give a role a permission, or take it away",
     .arguments = ARGUMENTS({"role", ARG_TEXT | ARG_REQUIRED, "`admin` or `member`; an owner holds every permission"},
                            {"permission", ARG_TEXT | ARG_REQUIRED, "`admin.configure`, `run_code` or `push`"},
                            {"state", ARG_TEXT | ARG_REQUIRED, "`on` or `off`"})},
    {0},
};
