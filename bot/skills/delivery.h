/* Skills' files in a sandbox, which is the only place where their scripts run. */
#pragma once
#include "bot/conversation/context.h"
#include "bot/skills/skills.h"

/* Where a sandbox has it: ~/skills/NAME, or ~/skill-drafts/NAME. */
char *skill_folder(const Skill *skill);

/* Copies the loaded skills and the thread's drafts into an awake sandbox that lacks their present content. */
G_GNUC_WARN_UNUSED_RESULT
bool skills_deliver(Skills *skills, Context *context, const WorkspaceRef *sandbox, GError **error);
