/* Monthly limits, by UTC month. */
#pragma once
#include <glib.h>
#include <jansson.h>
#include <stdbool.h>

#include "bot/config/rules.h"

typedef enum { BUDGET_MODEL, BUDGET_CODE } Budget;

/* Fails with ERROR_BUDGET_EXHAUSTED. */
bool budget_check(Config *config, Budget budget, GError **error);

/* Counts the thread once in the month of `at_ms`, or fails with ERROR_SESSION_CAP_REACHED. */
bool budget_reserve_session(Config *config, int64_t thread, int64_t at_ms, GError **error);

/* {"month", "sessions": {"used", "limit"}, "model_usd": {...}, "code_min": {...}}; a limit of 0 is none. */
json_t *budgets_describe(Config *config, int64_t at_ms, GError **error);
