#include "bot/policy/budgets.h"

#include "base/wait.h"
#include "bot/config/settings.h"
#include "bot/store/facts.h"
#include "bot/store/usage.h"

enum { NEW_INSTALLATION_USD = 500 };

bool budgets_set_default(Store *store, GError **error)
{
    bool is_on = false;
    bool read = fact_get_switch(store, "model_budget_by_default", &is_on, error);
    setting_set_default(SETTING_model_budget_usd, is_on ? NEW_INSTALLATION_USD : 0);
    return read;
}

char *budget_month(int64_t at_ms)
{
    g_autoptr(GDateTime) time = g_date_time_new_from_unix_utc(at_ms / 1000);
    return g_date_time_format(time, "%Y-%m");
}

bool spending_read(Store *store, const Rules *rules, int64_t at_ms, Spending *spending, GError **error)
{
    g_autofree char *month = budget_month(at_ms);
    Usage usage = {0};
    bool has_budget = rules_number(rules, SETTING_model_budget_usd) || rules_number(rules, SETTING_code_budget_min);
    if (has_budget && !usage_of_month(store, month, &usage, error))
        return false;
    *spending = (Spending){.cost_micros = usage.cost_micros, .code_ms = usage.code_ms};
    return !rules_number(rules, SETTING_session_cap) || sessions_count(store, month, &spending->sessions, error);
}

bool authorize_request_with_spending(Store *store, Config *config, PolicyRequest request, GError **error)
{
    g_autoptr(Rules) rules = rules_get(config);
    Spending spending;
    request.spending = &spending;
    return spending_read(store, rules, now_ms(), &spending, error) && policy_decide(rules, &request, error);
}

json_t *budgets_describe(Store *store, Config *config, int64_t at_ms, GError **error)
{
    g_autofree char *month = budget_month(at_ms);
    g_autoptr(Rules) rules = rules_get(config);
    Usage usage;
    int64_t sessions = 0;
    if (!usage_of_month(store, month, &usage, error) || !sessions_count(store, month, &sessions, error))
        return NULL;
    return json_pack("{s:s, s:{s:I, s:I}, s:{s:f, s:I}, s:{s:f, s:I}}", "month", month, "sessions", "used",
                     (json_int_t)sessions, "limit", (json_int_t)rules_number(rules, SETTING_session_cap), "model_usd",
                     "used", (double)usage.cost_micros / MICROS_PER_USD, "limit",
                     (json_int_t)rules_number(rules, SETTING_model_budget_usd), "code_min", "used",
                     (double)usage.code_ms / MS_PER_MINUTE, "limit",
                     (json_int_t)rules_number(rules, SETTING_code_budget_min));
}
