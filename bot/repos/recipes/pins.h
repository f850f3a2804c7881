/* The versions of Node and Python that a repository asks for, picked among the installation's toolchains. */
#pragma once
#include "bot/repos/recipes/recipes.h"

/* Adds them to the checkout's `env`. With `explain`, a notice names each version that is missing. */
bool pins_apply(Repos *repos, Context *context, Checkout *checkout, bool explain, GError **error);
