/* What can still be checked when a toolchain cannot be had. Pure. */
#pragma once
#include "bot/repos/recipes/resolve.h"
#include "bot/review/receipts/change.h"

/* Adds to `families` the languages that need the tool, which `source` asks for. Returns false if the check would then
 * say too little: the tool is no one language's, or the change may concern a project that needs it. */
bool unsupplied_add(json_t *families, const char *tool, const char *source, const Steps *steps, const Change *change);

/* Whether a command of the part is of one of those languages. */
bool unsupplied_hinders(const json_t *families, const StepPart *part);

/* The parts, borrowed, that are known to be of other languages. Empty unless some of them are tests. */
GPtrArray *unsupplied_spared_parts(const json_t *families, const GPtrArray *check);
