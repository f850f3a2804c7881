/* Routes for skills. */
#include "admin/api.h"
#include "base/error.h"
#include "base/json.h"
#include "base/text.h"
#include "bot/skills/import.h"
#include "bot/skills/skills.h"

enum { MAX_SOURCE_BYTES = 400 };

static json_t *describe(ApiCall *call, const Skill *skill)
{
    if (!skill)
        return NULL;
    g_autofree char *warning = skill_warning(call->bot->skills, skill, call->wait);
    g_auto(GStrv) names = skill->state == SKILL_ACTIVE ? skill_agents(call->bot->skills, skill->name) : NULL;
    json_t *agents = json_array();
    for (size_t i = 0; names && names[i]; i++)
        json_array_append_new(agents, json_text(names[i]));
    json_t *row = row_to_json(skill);
    json_object_set_new(row, "agents", agents);
    json_object_set_new(row, "has_scripts", json_boolean(skill_has_scripts(skill)));
    json_object_set_new(row, "warning", json_text(warning));
    return row;
}

static json_t *list_skills(ApiCall *call, GError **error)
{
    g_autoptr(GPtrArray) skills = skills_all(call->bot->store, error);
    json_t *list = skills ? json_array() : NULL;
    for (guint i = 0; skills && i < skills->len; i++)
        json_array_append_new(list, describe(call, skills->pdata[i]));
    return list;
}

static json_t *show_file(ApiCall *call, GError **error)
{
    const char *digest = json_require_text(call->args, "digest", error);
    const char *path = json_get_text(call->args, "path", SKILL_FILE);
    g_autoptr(Skill) skill = NULL;
    if (!digest || !skill_find_digest(call->bot->store, digest, 0, &skill, error))
        return NULL;
    if (!skill)
        return or_null(fail(error, ERROR_NOT_FOUND, "there is no skill with the digest '%.64s'", digest));
    g_autoptr(GBytes) content = skill_read(call->bot->skills, skill, path, error);
    if (!content)
        return NULL;
    g_autofree char *text = text_from_saved_file(content, NULL);
    return json_pack("{s:s, s:o, s:O}", "path", path, "text", json_text(text), "files", skill->files);
}

static Bundle *gather(ApiCall *call, char **source, GError **error)
{
    const SkillOrigin origin = {.agent = json_get_text(call->args, "agent", DEFAULT_AGENT),
                                .repo = json_get_text(call->args, "repo", NULL),
                                .ref = json_get_text(call->args, "ref", NULL),
                                .folder = json_get_text(call->args, "path", "")};
    if (origin.repo)
        return skill_import(call->bot->skills, &origin, source, call->wait, error);
    *source = text_one_line(json_get_text(call->args, "source", "uploaded"), MAX_SOURCE_BYTES);
    return bundle_from_json(json_object_get(call->args, "files"), error);
}

static json_t *add_skill(ApiCall *call, GError **error)
{
    const char *agent = json_get_text(call->args, "agent", NULL);
    g_autofree char *source = NULL;
    g_autoptr(Bundle) bundle = gather(call, &source, error);
    g_autoptr(Skill) skill = bundle ? skill_add(call->bot->skills, call->actor, bundle, source, agent, error) : NULL;
    return describe(call, skill);
}

static json_t *accept_skill(ApiCall *call, GError **error)
{
    const char *digest = json_require_text(call->args, "digest", error);
    g_autoptr(Skill) skill = digest ? skill_accept(call->bot->skills, call->actor, digest, 0, error) : NULL;
    return describe(call, skill);
}

static json_t *remove_skill(ApiCall *call, GError **error)
{
    const char *digest = json_get_text(call->args, "digest", NULL);
    const char *name = digest ? NULL : json_require_text(call->args, "name", error);
    bool done = digest ? skill_discard(call->bot->skills, call->actor, digest, error)
                       : name && skill_remove(call->bot->skills, call->actor, name, error);
    return done ? json_object() : NULL;
}

const ApiRoute skill_routes[] = {
    {"skill.list", FOR_ADMINS, .run = list_skills},
    {"skill.show", FOR_ADMINS, .run = show_file},
    {"skill.add", FOR_ADMINS, "source repo path ref agent", .run = add_skill},
    {"skill.accept", FOR_ADMINS, "digest", .run = accept_skill},
    {"skill.remove", FOR_ADMINS, "name digest", .run = remove_skill},
    {0},
};
