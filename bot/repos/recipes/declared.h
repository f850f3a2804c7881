/* The recipe that a commit declares, read from the mirror by a git job. */
#pragma once
#include "bot/repos/source.h"
#include "declared/recipe.h"

/* `commit` is a whole id in the mirror. NULL stands for the default branch's tip as of the source's last refresh, and
 * gives an empty recipe in an empty repository. Only the first call for a commit starts a job. A bad declaration is no
 * error: it is one of the recipe's notes. */
Recipe *declared_recipe(const Source *source, const char *commit, Wait wait, GError **error);

/* Empties Repos' `declared`. */
void declared_forget_all(Repos *repos);
