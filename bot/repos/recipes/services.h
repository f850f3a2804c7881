/* The databases that a recipe declares, as servers inside the workspace. Call toolchains_supply first. */
#pragma once
#include "bot/repos/recipes/recipes.h"
#include "declared/recipe.h"

/* Starts those that are not running and returns once they answer. The first start makes a server's data. Sets
 * `*problem` for the first that does not start; only a stop or a lost workspace is an error. `recipe` may be NULL. */
G_GNUC_WARN_UNUSED_RESULT
bool services_start(Repos *repos, Context *context, const Checkout *checkout, const Recipe *recipe, GError **problem,
                    GError **error);

/* Starts them without waiting, for a caller that has other work to do before services_start. */
G_GNUC_WARN_UNUSED_RESULT
bool services_launch(Repos *repos, Context *context, const Checkout *checkout, const Recipe *recipe, GError **error);

/* Shuts them down cleanly, so that copies of the disk start them without recovery. */
G_GNUC_WARN_UNUSED_RESULT
bool services_stop(Repos *repos, Context *context, const Checkout *checkout, const Recipe *recipe, GError **error);
