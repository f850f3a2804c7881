/* A repository's recipe in words for the model, and as data for admins. */
#pragma once
#include "bot/repos/recipes/recipes.h"

/* Appends, briefly, the set-up that ran, the check and dev commands, toolchains, services, hooks and the pull request
 * template. */
G_GNUC_WARN_UNUSED_RESULT
bool recipe_describe_checkout(Repos *repos, Context *context, const Checkout *checkout, GString *out, GError **error);

/* `variables`, which may be NULL, are masked in the commands.
 * {"steps": [{"step", "name", "kind": of a check, else null, "folder", "command", "source", "guessed"}],
 *  "toolchains": [{"tool", "version", "source"}], "services": [{"service", "version", "port", "source"}],
 *  "packages": [{"package", "source"}], "not_run" and "notes": [{"subject", "reason", "source"}]} */
json_t *recipe_describe(const Steps *steps, json_t *variables);
