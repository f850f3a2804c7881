/* What a forge's rulesets mean for Thimble's pushes, as a pure function. */
#pragma once
#include "git/forge/rules.h"

typedef struct {
    const char *branch, *base, *prefix;
    const char *author, *committer;       /* addresses */
    const GPtrArray *of_branch, *of_base; /* of ForgeRule */
    const GError *unverified;             /* why the forge would not verify a commit; NULL if it would */
} RulesetFacts;

bool rules_want_signatures(const GPtrArray *rules);

/* Adds a GError to `problems` for each rule that stands in the way, and to `advice` a line for each that the model can
 * keep by itself. */
void rulesets_judge(const RulesetFacts *facts, GPtrArray *problems, GString *advice);
