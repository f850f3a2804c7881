/* Routes for skills. */
#include "admin/api.h"
#include "base/error.h"
#include "base/json.h"
#include "base/text.h"
#include "bot/skills/import.h"
#include "bot/skills/skills.h"

enum { MAX_SOURCE_BYTES = 400 };

static json_t *describe(ApiCall *call, const json_t *skill)
{
    if (!skill)
        return NULL;
    bool active = g_str_equal(json_get_text(skill, "state", ""), "active");
    g_autofree char *warning = skill_warning(call->bot->skills, skill, call->wait);
    json_t *row = json_deep_copy(skill);
    json_object_del(row, "id");
    json_object_set_new(row, "agents",
                        active ? skill_agents(call->bot->skills, json_get_text(skill, "name", "")) : json_array());
    json_object_set_new(row, "has_scripts", json_boolean(skill_has_scripts(skill)));
    json_object_set_new(row, "warning", json_text(warning));
    return row;
}

static json_t *list_skills(ApiCall *call, GError **error)
{
    json_t *skills = skills_list(call->bot->skills, error);
    for (size_t i = 0; i < json_array_size(skills); i++)
        json_array_set_new(skills, i, describe(call, json_array_get(skills, i)));
    return skills;
}

static json_t *show_file(ApiCall *call, GError **error)
{
    const char *digest = json_require_text(call->args, "digest", error);
    const char *path = json_get_text(call->args, "path", SKILL_FILE);
    json_auto_t *skills = digest ? skills_list(call->bot->skills, error) : NULL;
    const json_t *skill = skills ? skills_pick(skills, "digest", digest, error) : NULL;
    g_autoptr(GBytes) content = skill ? skill_read(call->bot->skills, skill, path, error) : NULL;
    if (!content)
        return NULL;
    g_autofree char *text = text_from_saved_file(content, NULL);
    return json_pack("{s:s, s:o, s:O}", "path", path, "text", json_text(text), "files",
                     json_object_get(skill, "files"));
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
    json_auto_t *skill = bundle ? skill_add(call->bot->skills, call->actor, bundle, source, agent, error) : NULL;
    return describe(call, skill);
}

static json_t *accept_skill(ApiCall *call, GError **error)
{
    const char *digest = json_require_text(call->args, "digest", error);
    json_auto_t *skill = digest ? skill_accept(call->bot->skills, call->actor, digest, 0, error) : NULL;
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
