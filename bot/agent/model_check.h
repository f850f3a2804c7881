/* A live test of the model connection. */
#pragma once
#include "base/wait.h"
#include "bot/config/config.h"
#include "bot/config/connections.h"
#include "bot/store/store.h"

/* Has the model call a tool, and sends it the result with a picture, under the real prompt and tools. No tool runs.
 * Returns what was seen, in words; the error names the step that failed and its fix. A `brief` check, for a page that
 * runs it unasked, sends one tool and a short prompt: it costs little, and says nothing of the cache. */
char *model_check(Store *store, Config *config, Connections *connections, bool brief, Wait wait, GError **error);

/* The brief test, of a model that an agent might be given. */
char *model_check_named(Store *store, Config *config, Connections *connections, const char *name, Wait wait,
                        GError **error);
