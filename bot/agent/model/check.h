/* A live test of the model connection. */
#pragma once
#include <jansson.h>

#include "base/wait.h"
#include "bot/config/config.h"
#include "bot/config/connections.h"
#include "bot/store/store.h"

/* Sends one tiny request. {"model", "free": whether it was counted as costing nothing}; the error says which variable
 * is missing or wrong and where to get it. */
json_t *model_check(Store *store, Config *config, Connections *connections, Wait wait, GError **error);
