#include "bot/skills/skills.h"

#include "base/error.h"
#include "base/json.h"
#include "bot/config/config.h"
#include "bot/policy/authorize.h"
#include "bot/store/files.h"
#include "bot/workspaces/workspaces.h"

/* Every description is sent to the model. */
enum { MAX_ACTIVE = 200, MAX_DRAFTS_IN_THREAD = 10 };

json_t *skills_list(Skills *skills, GError **error)
{
    return store_rows(skills->store, error, "SELECT * FROM skills ORDER BY name, state, id");
}

json_t *skills_of_agent(Skills *skills, const char *agent, GError **error)
{
    g_autoptr(Rules) rules = rules_get(skills->config);
    const json_t *names = json_object_get(json_object_get(json_object_get(rules->document, "agents"), agent), "skills");
    return store_rows(skills->store, error,
                      "SELECT * FROM skills WHERE state = 'active' AND name IN (SELECT value FROM json_each(?))"
                      " ORDER BY name",
                      sql_json(names));
}

json_t *skills_drafted_in(Skills *skills, const Thread *thread, GError **error)
{
    return store_rows(skills->store, error, "SELECT * FROM skills WHERE state = 'draft' AND thread = ? ORDER BY name",
                      sql_int(thread->id));
}

static const json_t *pick(const json_t *rows, const char *member, const char *value)
{
    for (size_t i = 0; i < json_array_size(rows); i++)
        if (g_str_equal(json_get_text(json_array_get(rows, i), member, ""), value))
            return json_array_get(rows, i);
    return NULL;
}

const json_t *skills_pick(const json_t *skills, const char *member, const char *value, GError **error)
{
    const json_t *skill = pick(skills, member, value);
    return skill ? skill
                 : or_null(fail(error, ERROR_NOT_FOUND, "there is no skill with the %s '%.64s'", member, value));
}

json_t *skill_agents(Skills *skills, const char *name)
{
    g_autoptr(Rules) rules = rules_get(skills->config);
    json_t *agents = json_array();
    const char *agent_name;
    json_t *agent;
    json_object_foreach (json_object_get(rules->document, "agents"), agent_name, agent)
        if (json_array_has_text(json_object_get(agent, "skills"), name))
            json_array_append_new(agents, json_string(agent_name));
    return agents;
}

GBytes *skill_read(Skills *skills, const json_t *skill, const char *path, GError **error)
{
    const json_t *file = pick(json_object_get(skill, "files"), "path", path);
    if (!file)
        return or_null(fail(error, ERROR_NOT_FOUND, "%s has no file '%.200s'", json_get_text(skill, "name", ""), path));
    return files_read(skills->store, json_get_text(file, "id", ""), error);
}

bool skill_file_is_script(const json_t *file)
{
    const char *path = json_get_text(file, "path", "");
    /* Some file systems mark every file as executable. */
    return g_str_has_prefix(path, "scripts/") ||
           (json_get_bool(file, "executable", false) && !g_str_has_suffix(path, ".md"));
}

bool skill_has_scripts(const json_t *skill)
{
    const json_t *files = json_object_get(skill, "files");
    for (size_t i = 0; i < json_array_size(files); i++)
        if (skill_file_is_script(json_array_get(files, i)))
            return true;
    return false;
}

bool skills_check_sandbox(Skills *skills, Wait wait, GError **error)
{
    json_auto_t *probe = workspaces_probe(skills->workspaces, false, wait, error);
    return probe &&
           (json_get_bool(probe, "supported", false) || fail_from_json(error, json_object_get(probe, "problem")));
}

char *skill_warning(Skills *skills, const json_t *skill, Wait wait)
{
    g_autoptr(GError) problem = NULL;
    if (!skill_has_scripts(skill) || skills_check_sandbox(skills, wait, &problem))
        return NULL;
    return g_strdup_printf("Its scripts are left out, since there is no sandbox to run them in: %s. %s",
                           problem->message, error_next_step(problem));
}

static json_t *insert(Skills *skills, const json_t *skill, const char *state, const char *source, const char *author,
                      int64_t thread, GError **error)
{
    bool draft = g_str_equal(state, "draft");
    const char *name = json_get_text(skill, "name", "");
    json_auto_t *others = store_row(skills->store, error,
                                    "SELECT count(*) AS count FROM skills WHERE state = ?1 AND name != ?2"
                                    " AND (?1 = 'active' OR thread = ?3)",
                                    sql_text(state), sql_text(name), sql_int(thread));
    int most = draft ? MAX_DRAFTS_IN_THREAD : MAX_ACTIVE;
    if (json_get_int(others, "count", 0) >= most)
        return or_null(fail(error, ERROR_LIMIT_REACHED,
                            "there are already %d %s" NEXT_STEP
                            "An admin can remove one with `thimble skill remove` or `discard`.",
                            most, draft ? "drafts in this thread" : "skills"));
    if (!others)
        return NULL;
    return store_row(skills->store, error,
                     "INSERT OR REPLACE INTO skills (name, state, digest, description, files, source, author, thread,"
                     " created_ms) VALUES (?, ?, ?, ?, ?, ?, ?, nullif(?, 0), ?) RETURNING *",
                     sql_text(name), sql_text(state), sql_text(json_get_text(skill, "digest", "")),
                     sql_text(json_get_text(skill, "description", "")), sql_json(json_object_get(skill, "files")),
                     sql_text(source), sql_text(author), sql_int(thread), sql_int(now_ms()));
}

json_t *skill_draft(Skills *skills, const Thread *thread, const char *author, const Bundle *bundle, GError **error)
{
    json_auto_t *skill = bundle_store(skills->store, bundle, error);
    g_autofree char *source = g_strdup_printf("drafted in thread %" G_GINT64_FORMAT, thread->id);
    return skill ? insert(skills, skill, "draft", source, author, thread->id, error) : NULL;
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

static bool assign(Skills *skills, const char *actor, const json_t *skill, const char *agent, GError **error)
{
    const Assignment assignment = {json_get_text(skill, "name", ""), agent};
    g_autofree char *summary = g_strdup_printf("skill %s for %.64s", assignment.skill, agent);
    return rules_change(skills->config, actor, summary, edit_assign, &assignment, error);
}

json_t *skill_add(Skills *skills, const char *actor, const Bundle *bundle, const char *source, const char *agent,
                  GError **error)
{
    json_auto_t *skill = authorize(skills->config, error, ACTION_CONFIGURE, .principal = actor)
                             ? bundle_store(skills->store, bundle, error)
                             : NULL;
    if (!skill)
        return NULL;
    json_auto_t *agents = skill_agents(skills, json_get_text(skill, "name", ""));
    if (!agent && json_array_size(agents) == 0)
        agent = DEFAULT_AGENT;
    /* First, so that a wrong agent's name replaces nothing. A name without a skill has no effect. */
    if (agent && !assign(skills, actor, skill, agent, error))
        return NULL;
    return insert(skills, skill, "active", source, actor, 0, error);
}

json_t *skill_accept(Skills *skills, const char *actor, const char *digest, int64_t thread, GError **error)
{
    if (!authorize(skills->config, error, ACTION_CONFIGURE, .principal = actor))
        return NULL;
    json_auto_t *skill = store_row(skills->store, error,
                                   "SELECT skills.*, agent FROM skills LEFT JOIN threads ON threads.id = thread"
                                   " WHERE digest = ? ORDER BY thread IS ? DESC, state DESC",
                                   sql_text(digest), sql_int(thread));
    if (json_is_null(skill))
        return or_null(fail(error, ERROR_NOT_FOUND,
                            "no draft has the digest '%.64s': it has been changed or discarded" NEXT_STEP
                            "Review the latest draft, and accept that.",
                            digest));
    if (!skill || g_str_equal(json_get_text(skill, "state", ""), "active"))
        return json_steal(&skill);
    if (!assign(skills, actor, skill, json_get_text(skill, "agent", ""), error))
        return NULL;
    g_autoptr(Transaction) transaction = store_begin(skills->store, error);
    json_auto_t *active = transaction
                              ? insert(skills, skill, "active", json_get_text(skill, "source", ""),
                                       json_get_text(skill, "author", ""), json_get_int(skill, "thread", 0), error)
                              : NULL;
    bool done =
        active &&
        store_exec(skills->store, error, "DELETE FROM skills WHERE state = 'draft' AND digest = ? AND thread = ?",
                   sql_text(digest), sql_int(json_get_int(skill, "thread", 0))) &&
        store_commit(transaction, error);
    return done ? json_steal(&active) : NULL;
}

static bool delete_rows(Skills *skills, const char *actor, const char *state, const char *key, GError **error)
{
    if (!authorize(skills->config, error, ACTION_CONFIGURE, .principal = actor))
        return false;
    json_auto_t *rows = store_rows(skills->store, error,
                                   "DELETE FROM skills WHERE state = ?1 AND iif(?1 = 'draft', digest, name) = ?2"
                                   " RETURNING id",
                                   sql_text(state), sql_text(key));
    return rows &&
           (json_array_size(rows) > 0 || fail(error, ERROR_NOT_FOUND, "there is no %s skill '%.64s'", state, key));
}

bool skill_remove(Skills *skills, const char *actor, const char *name, GError **error)
{
    g_autofree char *summary = g_strdup_printf("skill.remove %.64s", name);
    return delete_rows(skills, actor, "active", name, error) &&
           rules_change(skills->config, actor, summary, edit_unassign, name, error);
}

bool skill_discard(Skills *skills, const char *actor, const char *digest, GError **error)
{
    return delete_rows(skills, actor, "draft", digest, error);
}
