/* What a failed set-up means for a receipt. Pure. */
#pragma once
#include "bot/repos/recipes/results.h"

/* Sets `problem` to what is said if the base's fails too, naming the first of `results` that failed. `results` may be
 * NULL. `env` is masked. `how_to_replace` is NULL unless a command that failed was Thimble's guess. */
void setup_failure_explain(const GPtrArray *results, const json_t *env, const char *how_to_replace, GError **problem);

/* The parts of `check` that belong to other projects than the failed `results`, borrowed; empty unless they have tests.
 * Unless it is empty, the failed projects' folders are added to `folders`. */
GPtrArray *setup_failure_spared_parts(const GPtrArray *results, const GPtrArray *check, json_t *folders);
