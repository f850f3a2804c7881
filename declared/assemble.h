/* Makes one recipe of many plans. */
#pragma once
#include "declared/plan.h"

/* Adds the plans' checks, tests first, with the set-up, toolchains, services and packages that they need. A check that
 * repeats another is left out, and so is one in doubt where a sure one covers its project. Both are named. */
void assemble_checks(Reader *reader, GPtrArray *plans, bool from_target);

/* Adds every command of a plan that only sets things up to `commands`, and what they need to the recipe. */
void assemble_setup(Reader *reader, Plan *plan, GPtrArray *commands, Rank rank);

bool recipe_has_check(const Recipe *recipe, CheckKind kind);
