#include "bot/store/skills.h"

#include "base/error.h"
#include "base/json.h"
#include "bot/store/sql.h"

enum { EARLIER_KEPT = 10 };

static const char *const states[] = {
    [SKILL_ACTIVE] = "active", [SKILL_DRAFT] = "draft", [SKILL_EARLIER] = "earlier", NULL};

ROW_TYPE(skill_row, Skill, COLUMN(Skill, name), ENUM_COLUMN(Skill, state, states), COLUMN(Skill, digest),
         COLUMN(Skill, description), COLUMN(Skill, files), COLUMN(Skill, source), COLUMN(Skill, author),
         NULLABLE(Skill, thread), COLUMN(Skill, created_ms));

void skill_clear(Skill *skill)
{
    g_free(skill->name);
    g_free(skill->digest);
    g_free(skill->description);
    json_decref(skill->files);
    g_free(skill->source);
    g_free(skill->author);
}

static bool parse_file(const Skill *skill, size_t index, SkillFile *file)
{
    int executable = 0;
    bool parsed = json_unpack(json_array_get(skill->files, index), "{s:s, s:s, s:b}", "path", &file->path, "id",
                              &file->id, "executable", &executable) == 0;
    file->executable = executable;
    return parsed;
}

size_t skill_file_count(const Skill *skill)
{
    return json_array_size(skill->files);
}

SkillFile skill_file_at(const Skill *skill, size_t index)
{
    SkillFile file = {0};
    if (!parse_file(skill, index, &file))
        g_error("the skill %s has no file %zu", skill->name, index);
    return file;
}

/* Every row is checked as it is read, so that skill_file_at cannot fail. */
static bool check_files(const Skill *skill, GError **error)
{
    bool valid = json_is_array(skill->files);
    for (size_t i = 0; valid && i < skill_file_count(skill); i++)
        valid = parse_file(skill, i, &(SkillFile){0});
    return valid || fail(error, ERROR_FAILED, "the store's list of the files of the skill %s is damaged", skill->name);
}

static GPtrArray *check_all_take(GPtrArray *taken, GError **error)
{
    g_autoptr(GPtrArray) skills = taken;
    for (guint i = 0; skills && i < skills->len; i++)
        if (!check_files(skills->pdata[i], error))
            return NULL;
    return g_steal_pointer(&skills);
}

static bool first_take(GPtrArray *taken, Skill **skill, GError **error)
{
    g_autoptr(GPtrArray) skills = check_all_take(taken, error);
    *skill = skills && skills->len > 0 ? g_ptr_array_steal_index(skills, 0) : NULL;
    return skills != NULL;
}

GPtrArray *skills_all(Store *store, GError **error)
{
    return check_all_take(store_all(store, &skill_row, error, "SELECT * FROM skills ORDER BY name, state, id"), error);
}

static json_t *list_of(char *const *names)
{
    json_t *list = json_array();
    for (; *names; names++)
        json_array_append_new(list, json_text(*names));
    return list;
}

GPtrArray *skills_active_among(Store *store, char *const *names, GError **error)
{
    json_auto_t *list = list_of(names);
    GPtrArray *skills = store_all(store, &skill_row, error,
                                  "SELECT * FROM skills WHERE state = 'active'"
                                  " AND name IN (SELECT value FROM json_each(?)) ORDER BY name",
                                  sql_json(list));
    return check_all_take(skills, error);
}

GPtrArray *skills_drafted_in(Store *store, int64_t thread, GError **error)
{
    GPtrArray *skills =
        store_all(store, &skill_row, error, "SELECT * FROM skills WHERE state = 'draft' AND thread = ? ORDER BY name",
                  sql_int(thread));
    return check_all_take(skills, error);
}

bool skill_find_active(Store *store, const char *name, Skill **skill, GError **error)
{
    GPtrArray *skills =
        store_all(store, &skill_row, error, "SELECT * FROM skills WHERE state = 'active' AND name = ?", sql_text(name));
    return first_take(skills, skill, error);
}

bool skill_find_digest(Store *store, const char *digest, int64_t thread, Skill **skill, GError **error)
{
    GPtrArray *skills = store_all(store, &skill_row, error,
                                  "SELECT * FROM skills WHERE digest = ? ORDER BY thread IS ? DESC, state DESC LIMIT 1",
                                  sql_text(digest), sql_int(thread));
    return first_take(skills, skill, error);
}

bool skills_count_others(Store *store, const Skill *skill, int64_t *count, GError **error)
{
    return store_int(store, count, error,
                     "SELECT count(*) AS value FROM skills WHERE state = ?1 AND name != ?2"
                     " AND (?1 = 'active' OR thread = ?3)",
                     sql_text(states[skill->state]), sql_text(skill->name), sql_int(skill->thread));
}

Skill *skill_put(Store *store, const Skill *fields, GError **error)
{
    Skill *skill = NULL;
    bool stored = store_one(store, &skill_row, &skill, error,
                            "INSERT OR REPLACE INTO skills (name, state, digest, description, files, source, author,"
                            " thread, created_ms) VALUES (?, ?, ?, ?, ?, ?, ?, nullif(?, 0), ?) RETURNING *",
                            sql_text(fields->name), sql_text(states[fields->state]), sql_text(fields->digest),
                            sql_text(fields->description), sql_json(fields->files), sql_text(fields->source),
                            sql_text(fields->author), sql_int(fields->thread), sql_int(now_ms()));
    return stored ? skill : NULL;
}

bool skill_delete_active(Store *store, const char *name, GError **error)
{
    bool found = false;
    return store_exists(store, &found, error, "DELETE FROM skills WHERE state = 'active' AND name = ? RETURNING id",
                        sql_text(name)) &&
           (found || fail(error, ERROR_NOT_FOUND, "there is no active skill '%.64s'", name));
}

bool skill_delete_drafts(Store *store, const char *digest, int64_t thread, GError **error)
{
    bool found = false;
    return store_exists(store, &found, error,
                        "DELETE FROM skills WHERE state = 'draft' AND digest = ? AND ? IN (0, thread) RETURNING id",
                        sql_text(digest), sql_int(thread)) &&
           (found || fail(error, ERROR_NOT_FOUND, "there is no draft skill '%.64s'", digest));
}

bool skill_set_aside(Store *store, const char *name, char *const *agents, GError **error)
{
    json_auto_t *list = list_of(agents);
    return store_exec(store, error,
                      "REPLACE INTO earlier_skills SELECT NULL, name, digest, description, files, source, author,"
                      " created_ms, ? FROM skills WHERE state = 'active' AND name = ?",
                      sql_json(list), sql_text(name)) &&
           store_exec(store, error,
                      "DELETE FROM earlier_skills WHERE id IN"
                      " (SELECT id FROM earlier_skills WHERE name = ? ORDER BY id DESC LIMIT -1 OFFSET ?)",
                      sql_text(name), sql_int(EARLIER_KEPT));
}

GPtrArray *skills_earlier(Store *store, const char *digest, GError **error)
{
    GPtrArray *skills =
        store_all(store, &skill_row, error,
                  "SELECT *, 'earlier' AS state, NULL AS thread FROM earlier_skills"
                  " WHERE digest = coalesce(?, digest)"
                  " AND digest NOT IN (SELECT digest FROM skills WHERE state = 'active') ORDER BY id DESC",
                  sql_text(digest));
    return check_all_take(skills, error);
}

GStrv skill_earlier_agents(Store *store, const char *digest, GError **error)
{
    return store_texts(store, error, "SELECT value FROM earlier_skills, json_each(agents) WHERE digest = ?",
                       sql_text(digest));
}

bool skill_delete_earlier(Store *store, const char *digest, bool *found, GError **error)
{
    return store_exists(store, found, error, "DELETE FROM earlier_skills WHERE digest = ? RETURNING id",
                        sql_text(digest));
}

bool skill_mark_loaded(Store *store, int64_t thread, const char *name, GError **error)
{
    return store_exec(store, error, "INSERT OR IGNORE INTO skill_loads (thread, name) VALUES (?, ?)", sql_int(thread),
                      sql_text(name));
}

GStrv skills_loaded_in(Store *store, int64_t thread, GError **error)
{
    return store_texts(store, error, "SELECT name AS value FROM skill_loads WHERE thread = ?", sql_int(thread));
}
