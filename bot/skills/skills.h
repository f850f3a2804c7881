/* Skills: stored folders of instructions. The rules say which agents have which. */
#pragma once
#include "base/wait.h"
#include "bot/conversation/thread.h"
#include "bot/repos/repos.h"
#include "bot/skills/bundle.h"
#include "bot/store/skills.h"

typedef struct {
    Store *store;
    Config *config;
    Workspaces *workspaces;
    Repos *repos;
} Skills;

/* An array of Skill, by name. */
GPtrArray *skills_of_agent(Skills *skills, const char *agent, GError **error);

/* The first of that name in an array of Skill; borrowed. Fails with ERROR_NOT_FOUND. */
const Skill *skills_pick(const GPtrArray *skills, const char *name, GError **error);

/* An active skill, a draft or an earlier one. Fails with ERROR_NOT_FOUND. */
Skill *skill_find_any(Skills *skills, const char *digest, GError **error);

/* The names of the agents that have it. */
GStrv skill_agents(Skills *skills, const char *name);

/* Both fail with ERROR_NOT_FOUND if it has no such file. */
G_GNUC_WARN_UNUSED_RESULT bool skill_find_file(const Skill *skill, const char *path, SkillFile *file, GError **error);
GBytes *skill_read(Skills *skills, const Skill *skill, const char *path, GError **error);

/* Scripts are the files under scripts/ and the executable ones. */
bool skill_file_is_script(SkillFile file);
bool skill_has_scripts(const Skill *skill);

/* Fails, with the cause and the fix, on a machine that has no sandbox for scripts. */
bool skills_check_sandbox(Skills *skills, Wait wait, GError **error);

/* What an admin should know about it, or NULL. */
char *skill_warning(Skills *skills, const Skill *skill, Wait wait);

/* Has no effect beyond the thread, where it replaces an earlier draft of that name. */
Skill *skill_draft(Skills *skills, const Thread *thread, const char *author, const Bundle *bundle, GError **error);

/* The rest need admin.configure. A skill replaces one of the same name, for every agent that has it. What is replaced
 * or removed is kept as an earlier skill. `replaces`, unless it is NULL, is the digest of the active skill as the
 * caller saw it, or "" for none: with another there, the change fails with ERROR_CONFLICT. */

G_GNUC_WARN_UNUSED_RESULT
bool skill_check_replaces(Store *store, const char *name, const char *replaces, GError **error);

/* `agent` may be NULL: then a skill that no agent has goes to the default one. */
Skill *skill_add(Skills *skills, const char *actor, const Bundle *bundle, const char *source, const char *agent,
                 const char *replaces, GError **error);

/* Puts an earlier skill back. If no agent has one of its name, it returns to those that had it. */
Skill *skill_restore(Skills *skills, const char *actor, const char *digest, const char *replaces, GError **error);

/* Gives the draft with exactly this content to the agent that wrote it. `thread`, if not 0, is where to look first. */
Skill *skill_accept(Skills *skills, const char *actor, const char *digest, int64_t thread, GError **error);

bool skill_remove(Skills *skills, const char *actor, const char *name, const char *replaces, GError **error);
/* Deletes a draft or an earlier skill for good. */
bool skill_discard(Skills *skills, const char *actor, const char *digest, GError **error);
