/* Skills: stored folders of instructions. The rules say which agents have which. A skill is a row of `skills`. */
#pragma once
#include "base/wait.h"
#include "bot/conversation/thread.h"
#include "bot/repos/repos.h"
#include "bot/skills/bundle.h"

typedef struct {
    Store *store;
    Config *config;
    Workspaces *workspaces;
    Repos *repos;
} Skills;

/* All of them, drafts too, by name. */
json_t *skills_list(Skills *skills, GError **error);
json_t *skills_of_agent(Skills *skills, const char *agent, GError **error);
json_t *skills_drafted_in(Skills *skills, const Thread *thread, GError **error);

/* From one of those lists; borrowed. Fails with ERROR_NOT_FOUND. */
const json_t *skills_pick(const json_t *skills, const char *member, const char *value, GError **error);

/* An array of the names of the agents that have it. */
json_t *skill_agents(Skills *skills, const char *name);

GBytes *skill_read(Skills *skills, const json_t *skill, const char *path, GError **error);

/* Scripts are the files under scripts/ and the executable ones. */
bool skill_file_is_script(const json_t *file);
bool skill_has_scripts(const json_t *skill);

/* Fails, with the cause and the fix, on a machine that has no sandbox for scripts. */
bool skills_check_sandbox(Skills *skills, Wait wait, GError **error);

/* What an admin should know about it, or NULL. */
char *skill_warning(Skills *skills, const json_t *skill, Wait wait);

/* Has no effect beyond the thread, where it replaces an earlier draft of that name. */
json_t *skill_draft(Skills *skills, const Thread *thread, const char *author, const Bundle *bundle, GError **error);

/* The rest need admin.configure. A skill replaces one of the same name, for every agent that has it. */

/* `agent` may be NULL: then a skill that no agent has goes to the default one. */
json_t *skill_add(Skills *skills, const char *actor, const Bundle *bundle, const char *source, const char *agent,
                  GError **error);

/* Gives the draft with exactly this content to the agent that wrote it. `thread`, if not 0, is where to look first. */
json_t *skill_accept(Skills *skills, const char *actor, const char *digest, int64_t thread, GError **error);

bool skill_remove(Skills *skills, const char *actor, const char *name, GError **error);
bool skill_discard(Skills *skills, const char *actor, const char *digest, GError **error);
