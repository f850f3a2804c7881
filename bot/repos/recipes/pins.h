/* The versions that a checkout asks for as it stands: its recipe's, unless its own pin files now say otherwise. */
#pragma once
#include "bot/repos/recipes/toolchains.h"

/* Adds them to an array of Choice. `recipe` may be NULL. */
G_GNUC_WARN_UNUSED_RESULT
bool pins_add_choices(Repos *repos, Context *context, const Checkout *checkout, const Recipe *recipe,
                      GPtrArray *choices, GError **error);
