/* A live test of the model connection. */
#pragma once
#include <jansson.h>

#include "base/wait.h"
#include "bot/bot.h"

/* Sends one tiny request. {"model", "free": whether it was counted as costing nothing}; the error says which variable
 * is missing or wrong and where to get it. */
json_t *model_check(const Bot *bot, Wait wait, GError **error);
