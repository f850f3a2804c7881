/* Signing commits. The key is made here and kept in the store; a workspace can only ask for a signature. */
#pragma once
#include "bot/repos/state.h"

/* Sets `*email` to the committer's address for signed commits, or to NULL if commits are not signed. */
G_GNUC_WARN_UNUSED_RESULT bool signing_committer(Repos *repos, char **email, GError **error);

/* Refuses anything but a commit by that committer. */
char *signing_sign(Repos *repos, GBytes *commit, GError **error);

/* A ruleset wants signatures, so `sign_commits auto` signs from now on. */
G_GNUC_WARN_UNUSED_RESULT bool signing_note_required(Repos *repos, GError **error);

/* Fails, with what an admin can do, unless the forge will verify Thimble's commits. The forge must have rulesets. */
bool signing_check_verified(Repos *repos, Forge *forge, ForgeRepo repo, Wait wait, GError **error);

/* The public key. It is made if there is none, or if `replace`. */
char *signing_public_key(Repos *repos, bool replace, GError **error);
