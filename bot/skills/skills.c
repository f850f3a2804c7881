#include "bot/skills/skills.h"

#include "base/error.h"
#include "base/json.h"
#include "bot/config/config.h"
#include "bot/policy/authorize.h"
#include "bot/store/files.h"
#include "bot/store/names.h"
#include "bot/store/threads.h"
#include "bot/workspaces/workspaces.h"

/* Every description is sent to the model. */
enum { MAX_ACTIVE = 200, MAX_DRAFTS_IN_THREAD = 10 };

GPtrArray *skills_of_agent(Skills *skills, const char *agent, GError **error)
{
    g_autoptr(Rules) rules = rules_get(skills->config);
    const AgentRules *found = rules_agent(rules, agent);
    return found ? skills_active_among(skills->store, found->skills, error) : g_ptr_array_new();
}

const Skill *skills_pick(const GPtrArray *skills, const char *name, GError **error)
{
    for (guint i = 0; i < skills->len; i++) {
        const Skill *skill = skills->pdata[i];
        if (g_str_equal(skill->name, name))
            return skill;
    }
    return or_null(fail(error, ERROR_NOT_FOUND, "there is no skill with the name '%.64s'", name));
}

GStrv skill_agents(Skills *skills, const char *name)
{
    g_autoptr(Rules) rules = rules_get(skills->config);
    g_autoptr(GStrvBuilder) names = g_strv_builder_new();
    for (guint i = 0; i < rules->agents->len; i++) {
        const AgentRules *agent = rules->agents->pdata[i];
        if (g_strv_contains((const char *const *)agent->skills, name))
            g_strv_builder_add(names, agent->name);
    }
    return g_strv_builder_end(names);
}

bool skill_find_file(const Skill *skill, const char *path, SkillFile *file, GError **error)
{
    for (size_t i = 0; i < skill_file_count(skill); i++) {
        *file = skill_file_at(skill, i);
        if (g_str_equal(file->path, path))
            return true;
    }
    return fail(error, ERROR_NOT_FOUND, "%s has no file '%.200s'", skill->name, path);
}

GBytes *skill_read(Skills *skills, const Skill *skill, const char *path, GError **error)
{
    SkillFile file = {0};
    return skill_find_file(skill, path, &file, error) ? files_read(skills->store, file.id, error) : NULL;
}

bool skill_file_is_script(SkillFile file)
{
    /* Some file systems mark every file as executable. */
    return g_str_has_prefix(file.path, "scripts/") || (file.executable && !g_str_has_suffix(file.path, ".md"));
}

bool skill_has_scripts(const Skill *skill)
{
    for (size_t i = 0; i < skill_file_count(skill); i++)
        if (skill_file_is_script(skill_file_at(skill, i)))
            return true;
    return false;
}

bool skills_check_sandbox(Skills *skills, Wait wait, GError **error)
{
    g_autoptr(SandboxProbe) probe = workspaces_probe(skills->workspaces, false, wait, error);
    return probe && (!probe->problem || fail_take(error, &probe->problem));
}

char *skill_warning(Skills *skills, const Skill *skill, Wait wait)
{
    g_autoptr(GError) problem = NULL;
    if (!skill_has_scripts(skill) || skills_check_sandbox(skills, wait, &problem))
        return NULL;
    return g_strdup_printf("Its scripts are left out, since there is no sandbox to run them in: %s. %s",
                           problem->message, error_next_step(problem));
}

static Skill *put_within_limit(Skills *skills, const Skill *fields, GError **error)
{
    bool draft = fields->state == SKILL_DRAFT;
    int most = draft ? MAX_DRAFTS_IN_THREAD : MAX_ACTIVE;
    int64_t others = 0;
    if (!skills_count_others(skills->store, fields, &others, error))
        return NULL;
    if (others >= most)
        return or_null(fail(error, ERROR_LIMIT_REACHED,
                            "there are already %d %s" NEXT_STEP
                            "An admin can remove one with `thimble skill remove` or `discard`.",
                            most, draft ? "drafts in this thread" : "skills"));
    g_auto(GStrv) agents = skill_agents(skills, fields->name);
    return draft || skill_set_aside(skills->store, fields->name, agents, error)
               ? skill_put(skills->store, fields, error)
               : NULL;
}

Skill *skill_draft(Skills *skills, const Thread *thread, const char *author, const Bundle *bundle, GError **error)
{
    g_auto(Skill) fields = {.state = SKILL_DRAFT,
                            .source = g_strdup_printf("drafted in thread %" G_GINT64_FORMAT, thread->id),
                            .author = g_strdup(author),
                            .thread = thread->id};
    return bundle_store(skills->store, bundle, &fields, error) ? put_within_limit(skills, &fields, error) : NULL;
}

typedef struct {
    const char *skill, *agent;
} Assignment;

static bool edit_assign(json_t *rules, const void *data, GError **error)
{
    const Assignment *assignment = data;
    json_t *skills = json_object_get(json_object_get(json_object_get(rules, "agents"), assignment->agent), "skills");
    if (!skills)
        return fail(error, ERROR_NOT_FOUND, "no agent is named '%.64s'", assignment->agent);
    if (!json_array_has_text(skills, assignment->skill))
        json_array_append_new(skills, json_string(assignment->skill));
    return true;
}

static bool edit_unassign(json_t *rules, const void *name, GError **error G_GNUC_UNUSED)
{
    const char *agent_name;
    json_t *agent;
    json_object_foreach (json_object_get(rules, "agents"), agent_name, agent) {
        json_t *skills = json_object_get(agent, "skills");
        for (size_t i = json_array_size(skills); i-- > 0;)
            if (g_str_equal(json_string_value(json_array_get(skills, i)), name))
                json_array_remove(skills, i);
    }
    return true;
}

static bool assign(Skills *skills, const char *actor, const Skill *skill, const char *agent, GError **error)
{
    const Assignment assignment = {skill->name, agent};
    g_autofree char *summary = g_strdup_printf("skill %s for %.64s", assignment.skill, agent);
    return rules_change(skills->config, actor, summary, edit_assign, &assignment, error);
}

bool skill_check_replaces(Store *store, const char *name, const char *replaces, GError **error)
{
    g_autoptr(Skill) active = NULL;
    if (!skill_find_active(store, name, &active, error))
        return false;
    if (!replaces || g_str_equal(replaces, active ? active->digest : ""))
        return true;
    g_autofree char *who = active ? name_or_id(store, active->author) : g_strdup("someone");
    return fail(error, ERROR_CONFLICT,
                "nothing was saved: %s has %s the skill %s in the meantime" NEXT_STEP
                "Look at it as it is now, then make the change again if you still want it.",
                who, active ? "changed" : "removed", name);
}

static Skill *replace(Skills *skills, const Skill *fields, const char *replaces, GError **error)
{
    g_autoptr(Transaction) transaction = store_begin(skills->store, error);
    g_autoptr(Skill) skill = transaction && skill_check_replaces(skills->store, fields->name, replaces, error)
                                 ? put_within_limit(skills, fields, error)
                                 : NULL;
    return skill && store_commit(transaction, error) ? g_steal_pointer(&skill) : NULL;
}

Skill *skill_add(Skills *skills, const char *actor, const Bundle *bundle, const char *source, const char *agent,
                 const char *replaces, GError **error)
{
    g_auto(Skill) fields = {.state = SKILL_ACTIVE, .source = g_strdup(source), .author = g_strdup(actor)};
    if (!authorize(skills->config, error, ACTION_CONFIGURE, .principal = actor) ||
        !bundle_store(skills->store, bundle, &fields, error) ||
        !skill_check_replaces(skills->store, fields.name, replaces, error))
        return NULL;
    g_auto(GStrv) agents = skill_agents(skills, fields.name);
    if (!agent && !agents[0])
        agent = DEFAULT_AGENT;
    /* First, so that a wrong agent's name replaces nothing. A name without a skill has no effect. */
    if (agent && !assign(skills, actor, &fields, agent, error))
        return NULL;
    return replace(skills, &fields, replaces, error);
}

Skill *skill_find_any(Skills *skills, const char *digest, GError **error)
{
    Skill *skill = NULL;
    if (!skill_find_digest(skills->store, digest, 0, &skill, error) || skill)
        return skill;
    g_autoptr(GPtrArray) earlier = skills_earlier(skills->store, digest, error);
    if (earlier && earlier->len == 0)
        return or_null(fail(error, ERROR_NOT_FOUND, "there is no skill with the digest '%.64s'", digest));
    return earlier ? g_ptr_array_steal_index(earlier, 0) : NULL;
}

Skill *skill_restore(Skills *skills, const char *actor, const char *digest, const char *replaces, GError **error)
{
    g_autoptr(GPtrArray) earlier = authorize(skills->config, error, ACTION_CONFIGURE, .principal = actor)
                                       ? skills_earlier(skills->store, digest, error)
                                       : NULL;
    if (earlier && earlier->len == 0)
        return or_null(fail(error, ERROR_NOT_FOUND,
                            "no earlier skill has the digest '%.64s'" NEXT_STEP "`thimble skill earlier` lists them.",
                            digest));
    g_auto(GStrv) had = earlier ? skill_earlier_agents(skills->store, digest, error) : NULL;
    if (!had)
        return NULL;
    Skill fields = *(Skill *)earlier->pdata[0];
    fields.state = SKILL_ACTIVE;
    g_autoptr(Skill) skill = replace(skills, &fields, replaces, error);
    g_auto(GStrv) have = skill_agents(skills, fields.name);
    g_autoptr(Rules) rules = rules_get(skills->config);
    for (char **agent = had; skill && !*have && *agent; agent++)
        if (rules_agent(rules, *agent) && !assign(skills, actor, skill, *agent, error))
            return NULL;
    return g_steal_pointer(&skill);
}

static Skill *activate(Skills *skills, const Skill *draft, GError **error)
{
    Skill fields = *draft;
    fields.state = SKILL_ACTIVE;
    g_autoptr(Transaction) transaction = store_begin(skills->store, error);
    g_autoptr(Skill) active = transaction ? put_within_limit(skills, &fields, error) : NULL;
    bool done = active && skill_delete_drafts(skills->store, draft->digest, draft->thread, error) &&
                store_commit(transaction, error);
    return done ? g_steal_pointer(&active) : NULL;
}

Skill *skill_accept(Skills *skills, const char *actor, const char *digest, int64_t thread, GError **error)
{
    g_autoptr(Skill) skill = NULL;
    if (!authorize(skills->config, error, ACTION_CONFIGURE, .principal = actor) ||
        !skill_find_digest(skills->store, digest, thread, &skill, error))
        return NULL;
    if (!skill)
        return or_null(fail(error, ERROR_NOT_FOUND,
                            "no draft has the digest '%.64s': it has been changed or discarded" NEXT_STEP
                            "Review the latest draft, and accept that.",
                            digest));
    if (skill->state == SKILL_ACTIVE)
        return g_steal_pointer(&skill);
    g_autoptr(Thread) origin = thread_get(skills->store, skill->thread, error);
    return origin && assign(skills, actor, skill, origin->agent, error) ? activate(skills, skill, error) : NULL;
}

bool skill_remove(Skills *skills, const char *actor, const char *name, const char *replaces, GError **error)
{
    g_autofree char *summary = g_strdup_printf("skill.remove %.64s", name);
    g_auto(GStrv) agents = skill_agents(skills, name);
    return authorize(skills->config, error, ACTION_CONFIGURE, .principal = actor) &&
           skill_check_replaces(skills->store, name, replaces, error) &&
           skill_set_aside(skills->store, name, agents, error) && skill_delete_active(skills->store, name, error) &&
           rules_change(skills->config, actor, summary, edit_unassign, name, error);
}

bool skill_discard(Skills *skills, const char *actor, const char *digest, GError **error)
{
    bool was_earlier = false;
    return authorize(skills->config, error, ACTION_CONFIGURE, .principal = actor) &&
           skill_delete_earlier(skills->store, digest, &was_earlier, error) &&
           (skill_delete_drafts(skills->store, digest, 0, was_earlier ? NULL : error) || was_earlier);
}
