/* A skill from a granted repository. It is copied, so that a later commit cannot change it. */
#pragma once
#include "base/wait.h"
#include "bot/skills/bundle.h"
#include "bot/skills/skills.h"

typedef struct {
    const char *agent; /* whose grant is used */
    const char *repo;
    const char *ref; /* NULL for the default branch */
    const char *folder;
} SkillOrigin;

/* Sets `*source` to a line that names the repository, the folder and the commit. */
Bundle *skill_import(Skills *skills, const SkillOrigin *origin, char **source, Wait wait, GError **error);
