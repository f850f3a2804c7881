/* Skills' files in a sandbox, which is the only place where their scripts run. */
#pragma once
#include "bot/conversation/context.h"
#include "bot/skills/skills.h"

/* Where a sandbox has it: ~/skills/NAME, or ~/skill-drafts/NAME. */
char *skill_folder(const json_t *skill);

/* From now on the thread's sandboxes get this skill, for as long as its agent has it. */
bool skill_mark_loaded(Skills *skills, const Thread *thread, const json_t *skill, GError **error);

/* Copies the loaded skills and the thread's drafts into an awake sandbox that lacks their present content. */
bool skills_deliver(Skills *skills, Context *context, const WorkspaceRef *sandbox, GError **error);
