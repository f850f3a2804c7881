/* The variables and databases that an application needs in order to start, from its example .env, a hosting
 * platform's file and its framework's settings. */
#pragma once
#include "declared/reader.h"

/* Adds to what the recipe has. Where `ci_has_tests`, CI has said what those need, so only the dev server gains. */
void application_read(Reader *reader, bool ci_has_tests);
