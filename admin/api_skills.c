/* Routes for skills. */
#include "admin/api.h"
#include "base/error.h"
#include "base/json.h"
#include "base/text.h"
#include "bot/skills/import.h"
#include "bot/skills/skills.h"

enum { MAX_SOURCE_BYTES = 400, MAX_QUOTED_BYTES = SKILL_MAX_INSTRUCTION_BYTES };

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

static json_t *describe_all_take(ApiCall *call, GPtrArray *taken)
{
    g_autoptr(GPtrArray) skills = taken;
    json_t *list = skills ? json_array() : NULL;
    for (guint i = 0; skills && i < skills->len; i++)
        json_array_append_new(list, describe(call, skills->pdata[i]));
    return list;
}

static json_t *list_skills(ApiCall *call, GError **error)
{
    return describe_all_take(call, skills_all(call->bot->store, error));
}

static json_t *list_earlier(ApiCall *call, GError **error)
{
    return describe_all_take(call, skills_earlier(call->bot->store, NULL, error));
}

/* {PATH: what `files` says of it} */
static json_t *files_by_path(const Skill *skill)
{
    json_t *files = json_object();
    for (size_t i = 0; i < skill_file_count(skill); i++)
        json_object_set(files, skill_file_at(skill, i).path, json_array_get(skill->files, i));
    return files;
}

/* Null if there is no such file. */
static json_t *quote_file(ApiCall *call, const Skill *skill, const char *path)
{
    g_autoptr(GBytes) content = skill_read(call->bot->skills, skill, path, NULL);
    size_t size = content ? g_bytes_get_size(content) : 0;
    g_autofree char *text = content && size <= MAX_QUOTED_BYTES ? text_from_saved_file(content, NULL) : NULL;
    return content && !text ? json_sprintf("(%zu bytes)", size) : json_text(text);
}

/* {"replaces": the active skill of its name or null, "changes": [{"path", "before", "after"}] for their files} */
static json_t *preview_skill(ApiCall *call, const Skill *skill, GError **error)
{
    g_autoptr(Skill) active = NULL;
    if (!skill || !skill_find_active(call->bot->store, skill->name, &active, error))
        return NULL;
    json_auto_t *before = files_by_path(active ?: &(Skill){0}), *after = files_by_path(skill),
                *paths = json_copy(after);
    json_object_update(paths, before);
    json_t *changes = json_array();
    for (void *each = json_object_iter(paths); each; each = json_object_iter_next(paths, each)) {
        const char *path = json_object_iter_key(each);
        if (!json_equal(json_object_get(before, path), json_object_get(after, path)))
            json_array_append_new(changes, json_pack("{s:s, s:o?, s:o}", "path", path, "before",
                                                     active ? quote_file(call, active, path) : NULL, "after",
                                                     quote_file(call, skill, path)));
    }
    return json_pack("{s:o?, s:o}", "replaces", describe(call, active), "changes", changes);
}

static json_t *preview_digest(ApiCall *call, const char *digest, GError **error)
{
    g_autoptr(Skill) skill = digest ? skill_find_any(call->bot->skills, digest, error) : NULL;
    return preview_skill(call, skill, error);
}

static json_t *show_file(ApiCall *call, GError **error)
{
    const char *digest = json_require_text(call->args, "digest", error);
    const char *path = json_get_text(call->args, "path", SKILL_FILE);
    g_autoptr(Skill) skill = digest ? skill_find_any(call->bot->skills, digest, error) : NULL;
    g_autoptr(GBytes) content = skill ? skill_read(call->bot->skills, skill, path, error) : NULL;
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
    return bundle_from_json(json_object_get(call->args, "files"), true, error);
}

static const char *replaces(const ApiCall *call)
{
    return json_get_text(call->args, "replaces", NULL);
}

static json_t *add_skill(ApiCall *call, GError **error)
{
    const char *agent = json_get_text(call->args, "agent", NULL);
    g_autofree char *source = NULL;
    g_autoptr(Bundle) bundle = gather(call, &source, error);
    if (!bundle)
        return NULL;
    if (call->write.preview) {
        g_auto(Skill) fields = {0};
        return bundle_store(call->bot->store, bundle, &fields, error) ? preview_skill(call, &fields, error) : NULL;
    }
    g_autoptr(Skill) skill = skill_add(call->bot->skills, call->actor, bundle, source, agent, replaces(call), error);
    return describe(call, skill);
}

static json_t *restore_skill(ApiCall *call, GError **error)
{
    const char *digest = json_require_text(call->args, "digest", error);
    if (call->write.preview)
        return preview_digest(call, digest, error);
    g_autoptr(Skill) skill =
        digest ? skill_restore(call->bot->skills, call->actor, digest, replaces(call), error) : NULL;
    return describe(call, skill);
}

static json_t *accept_skill(ApiCall *call, GError **error)
{
    const char *digest = json_require_text(call->args, "digest", error);
    if (call->write.preview)
        return preview_digest(call, digest, error);
    g_autoptr(Skill) draft = digest ? skill_find_any(call->bot->skills, digest, NULL) : NULL;
    if (draft && !skill_check_replaces(call->bot->store, draft->name, replaces(call), error))
        return NULL;
    g_autoptr(Skill) skill = digest ? skill_accept(call->bot->skills, call->actor, digest, 0, error) : NULL;
    return describe(call, skill);
}

static json_t *remove_skill(ApiCall *call, GError **error)
{
    const char *digest = json_get_text(call->args, "digest", NULL);
    const char *name = digest ? NULL : json_require_text(call->args, "name", error);
    bool done = digest ? skill_discard(call->bot->skills, call->actor, digest, error)
                       : name && skill_remove(call->bot->skills, call->actor, name, replaces(call), error);
    return done ? json_object() : NULL;
}

/* clang-format off */
#define DIGEST_ARGUMENT {"digest", ARG_TEXT | ARG_REQUIRED, "the digest of the skill's content"}
#define REPLACES_ARGUMENT {"replaces", ARG_TEXT, "refuse unless the skill of that name has this digest; empty for none"}
/* clang-format on */

const ApiRoute skill_routes[] = {
    {"skill.list", FOR_ADMINS, .run = list_skills, .about = "List the skills and the drafts",
     .gives = "a list with each one's `name`, `digest`, `files` and `agents`"},
    {"skill.show", FOR_ADMINS, .run = show_file, .about = "Show one file of a skill",
     .gives = "its `path` and `text`, and the skill's `files`",
     .arguments = ARGUMENTS(DIGEST_ARGUMENT, {"path", ARG_TEXT, "the file; `SKILL.md` by default"})},
    {"skill.add", FOR_ADMINS, "source repo path ref agent", .run = add_skill, .previews = true,
     .about = "Add a skill from files or from a granted repository, replacing one of its name",
     .gives =
         "the skill as in `skill.list`; for a preview, the skill that it `replaces` and the `changes` to its files",
     .arguments =
         ARGUMENTS({"files", ARG_OBJECTS,
                    "each with a `path`, its `content` or `base64`, and optionally `executable`; required unless "
                    "`repo` is given"},
                   {"source", ARG_TEXT, "where those files came from, for people to read"},
                   {"repo", ARG_TEXT, "the repository that has the skill, as `OWNER/NAME`"},
                   {"path", ARG_TEXT, "the skill's folder in that repository"},
                   {"ref", ARG_TEXT, "a branch, tag or commit, instead of the default branch"},
                   {"agent", ARG_TEXT, "the agent that gets it; by default the default one, if no agent has it"},
                   REPLACES_ARGUMENT)},
    {"skill.earlier", FOR_ADMINS, .run = list_earlier, .about = "List the skills that were replaced or removed",
     .gives = "the same as `skill.list`"},
    {"skill.restore", FOR_ADMINS, "digest", .run = restore_skill, .previews = true,
     .about = "Put an earlier skill back",
     .gives =
         "the skill as in `skill.list`; for a preview, the skill that it `replaces` and the `changes` to its files",
     .arguments = ARGUMENTS(DIGEST_ARGUMENT, REPLACES_ARGUMENT)},
    {"skill.accept", FOR_ADMINS, "digest", .run = accept_skill, .previews = true,
     .about = "Accept a draft, for the agent that wrote it",
     .gives =
         "the skill as in `skill.list`; for a preview, the skill that it `replaces` and the `changes` to its files",
     .arguments = ARGUMENTS(DIGEST_ARGUMENT, REPLACES_ARGUMENT)},
    {"skill.remove", FOR_ADMINS, "name digest", .run = remove_skill,
     .about = "Remove a skill, or delete a draft or an earlier skill for good", .gives = "an empty object",
     .arguments = ARGUMENTS({"name", ARG_TEXT, "the skill to remove; required unless `digest` is given"},
                            {"digest", ARG_TEXT, "the draft or the earlier skill to delete"}, REPLACES_ARGUMENT)},
    {0},
};
