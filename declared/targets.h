/* What a name stands for: a Makefile's or justfile's target, or a script of package.json or composer.json. */
#pragma once
#include "declared/reader.h"

/* The shell text that `runner` (make, just, npm or composer) runs in `folder` for that name; NULL if it has no such
 * name. An empty name is the first target. What a target depends on comes first, as further calls of the runner.
 * `place` is optional, and lasts as long as the reader. */
char *target_body(Reader *reader, const char *runner, const char *folder, const char *name, Place *place);
