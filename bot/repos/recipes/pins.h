/* The versions that a checkout asks for as it stands: its recipe's, unless its own pin files now say otherwise. */
#pragma once
#include "bot/repos/recipes/toolchains.h"

/* Adds them to an array of Choice. `recipe` may be NULL. The same request finds the manifests and lock files at the
 * root that the recipe's commit lacks, and adds their names to `new_files`, which borrows them. */
G_GNUC_WARN_UNUSED_RESULT
bool pins_add_choices(Repos *repos, Context *context, const Checkout *checkout, const Recipe *recipe,
                      GPtrArray *choices, GPtrArray *new_files, GError **error);
