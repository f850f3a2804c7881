/* The tables `skills`, `earlier_skills` and `skill_loads`: stored skills, drafts and what they replaced, and which of
 * them each thread has loaded. */
#pragma once
#include "bot/store/store.h"

typedef enum { SKILL_ACTIVE, SKILL_DRAFT, SKILL_EARLIER } SkillState;

typedef struct {
    char *name;
    SkillState state;
    char *digest; /* of its files' paths, modes and content */
    char *description;
    json_t *files; /* as the API shows them; read them with skill_file_at */
    char *source, *author;
    int64_t thread; /* where it was drafted, or 0 */
    int64_t created_ms;
} Skill;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Skill, row_free)

/* For one that the caller has filled in, and that is no row yet. */
void skill_clear(Skill *skill);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Skill, skill_clear)

/* Borrowed from its skill. */
typedef struct {
    const char *path;
    const char *id; /* of a stored file */
    bool executable;
} SkillFile;

size_t skill_file_count(const Skill *skill);
SkillFile skill_file_at(const Skill *skill, size_t index);

/* Arrays of Skill, by name. The first has drafts too, each after the active skill of its name. */
GPtrArray *skills_all(Store *store, GError **error);
GPtrArray *skills_active_among(Store *store, char *const *names, GError **error);
GPtrArray *skills_drafted_in(Store *store, int64_t thread, GError **error);

/* Each sets `*skill`, to NULL if there is none. Several may share a digest: then the one from `thread` comes first,
 * and a draft before an active one. */
G_GNUC_WARN_UNUSED_RESULT bool skill_find_active(Store *store, const char *name, Skill **skill, GError **error);
G_GNUC_WARN_UNUSED_RESULT
bool skill_find_digest(Store *store, const char *digest, int64_t thread, Skill **skill, GError **error);

/* Those that skill_put would leave beside it: the other active skills, or the other drafts of its thread. */
G_GNUC_WARN_UNUSED_RESULT bool skills_count_others(Store *store, const Skill *skill, int64_t *count, GError **error);

/* Replaces the active skill of that name, or that thread's draft of it, and returns the new row. */
Skill *skill_put(Store *store, const Skill *fields, GError **error);

/* Each fails with ERROR_NOT_FOUND if there is none. A `thread` of 0 means every thread. */
G_GNUC_WARN_UNUSED_RESULT bool skill_delete_active(Store *store, const char *name, GError **error);
G_GNUC_WARN_UNUSED_RESULT bool skill_delete_drafts(Store *store, const char *digest, int64_t thread, GError **error);

/* Keeps the active skill of that name, if there is one, as an earlier one that these agents had. Each name keeps ten.
 */
G_GNUC_WARN_UNUSED_RESULT bool skill_set_aside(Store *store, const char *name, char *const *agents, GError **error);
/* Of Skill, newest first, without those that are active again. `digest` may be NULL, for all. */
GPtrArray *skills_earlier(Store *store, const char *digest, GError **error);
GStrv skill_earlier_agents(Store *store, const char *digest, GError **error);
G_GNUC_WARN_UNUSED_RESULT bool skill_delete_earlier(Store *store, const char *digest, bool *found, GError **error);

/* From now on the thread's sandboxes get the skill of this name, for as long as its agent has it. */
G_GNUC_WARN_UNUSED_RESULT bool skill_mark_loaded(Store *store, int64_t thread, const char *name, GError **error);
GStrv skills_loaded_in(Store *store, int64_t thread, GError **error);
