/* The git configuration of a workspace: who commits, and which URLs lead to the service. */
#pragma once
#include "bot/repos/state.h"

/* Its first line names the workspace, so that a disk which has never had it can be told from one that has. */
char *gitconfig_text(Repos *repos, const Context *context);

/* The URL that a checkout has as its origin. */
char *gitconfig_origin(Repos *repos, const Grant *grant);

/* {"name", "email"} of the bot in commits. */
json_t *gitconfig_identity(Repos *repos, Wait wait);

/* The trailer that credits the person in a commit. */
char *gitconfig_credit(const Principal *person);
