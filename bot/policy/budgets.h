/* What has been used of the monthly limits, by UTC month. */
#pragma once
#include "bot/policy/authorize.h"

/* Such as "2026-01". */
char *budget_month(int64_t at_ms);

/* Reads only the figures that the rules limit; the others are 0. */
G_GNUC_WARN_UNUSED_RESULT
bool spending_read(Store *store, const Rules *rules, int64_t at_ms, Spending *spending, GError **error);

/* As `authorize`, and adds this month's spending to the facts. */
#define authorize_spending(store, config, error, ...) \
    authorize_request_with_spending(store, config, (PolicyRequest){.action = __VA_ARGS__}, error)

G_GNUC_WARN_UNUSED_RESULT
bool authorize_request_with_spending(Store *store, Config *config, PolicyRequest request, GError **error);

/* {"month", "sessions": {"used", "limit"}, "model_usd": {...}, "code_min": {...}}; a limit of 0 is none. */
json_t *budgets_describe(Store *store, Config *config, int64_t at_ms, GError **error);

/* Gives model_budget_usd its default, which is no limit unless the installation began after version 0.1.0. */
G_GNUC_WARN_UNUSED_RESULT bool budgets_set_default(Store *store, GError **error);
