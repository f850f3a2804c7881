#include "bot/config/budgets.h"

#include <inttypes.h>

#include "base/error.h"
#include "base/json.h"
#include "base/wait.h"
#include "bot/config/settings.h"
#include "bot/config/state.h"
#include "bot/store/store.h"

static const struct {
    const char *name, *column, *setting_name, *what;
    Setting setting;
    int64_t per_unit;
} budgets[] = {
    [BUDGET_MODEL] = {"model_usd", "cost_micros", "model_budget_usd", "US dollars of model spend",
                      SETTING_model_budget_usd, 1000000},
    [BUDGET_CODE] = {"code_min", "code_ms", "code_budget_min", "minutes of running code", SETTING_code_budget_min,
                     60000},
};

static char *month_of(int64_t at_ms)
{
    g_autoptr(GDateTime) time = g_date_time_new_from_unix_utc(at_ms / 1000);
    return g_date_time_format(time, "%Y-%m");
}

static json_t *month_totals(Config *config, const char *month, GError **error)
{
    return store_row(config->store, error,
                     "SELECT sum(cost_micros) AS cost_micros, sum(code_ms) AS code_ms FROM usage_days"
                     " WHERE day BETWEEN ?1 || '-01' AND ?1 || '-31'",
                     sql_text(month));
}

static json_t *month_sessions(Config *config, const char *month, GError **error)
{
    return store_row(config->store, error, "SELECT count(*) AS used FROM sessions WHERE month = ?", sql_text(month));
}

bool budget_check(Config *config, Budget budget, GError **error)
{
    int64_t limit = setting_number(config, budgets[budget].setting);
    if (limit == 0)
        return true;
    g_autofree char *month = month_of(now_ms());
    json_auto_t *totals = month_totals(config, month, error);
    if (!totals)
        return false;
    if (json_get_int(totals, budgets[budget].column, 0) < limit * budgets[budget].per_unit)
        return true;
    return fail(error, ERROR_BUDGET_EXHAUSTED,
                "this month's budget of %" PRId64 " %s is used up" NEXT_STEP
                "An admin can raise it with `thimble config set %s N`.",
                limit, budgets[budget].what, budgets[budget].setting_name);
}

bool budget_reserve_session(Config *config, int64_t thread, int64_t at_ms, GError **error)
{
    g_autofree char *month = month_of(at_ms);
    int64_t cap = setting_number(config, SETTING_session_cap);
    /* One statement, so that racing threads cannot both take the last session. */
    if (!store_exec(config->store, error,
                    "INSERT INTO sessions SELECT ?1, ?2"
                    " WHERE NOT EXISTS (SELECT 1 FROM sessions WHERE month = ?1 AND thread = ?2)"
                    " AND (?3 = 0 OR (SELECT count(*) FROM sessions WHERE month = ?1) < ?3)",
                    sql_text(month), sql_int(thread), sql_int(cap)))
        return false;
    json_auto_t *held = store_row(config->store, error, "SELECT 1 FROM sessions WHERE month = ? AND thread = ?",
                                  sql_text(month), sql_int(thread));
    if (json_is_null(held))
        return fail(error, ERROR_SESSION_CAP_REACHED, "all %" PRId64 " coding sessions of %s are taken", cap, month);
    return held != NULL;
}

json_t *budgets_describe(Config *config, int64_t at_ms, GError **error)
{
    g_autofree char *month = month_of(at_ms);
    json_auto_t *totals = month_totals(config, month, error);
    json_auto_t *sessions = totals ? month_sessions(config, month, error) : NULL;
    if (!sessions)
        return NULL;
    json_object_set_new(sessions, "limit", json_integer(setting_number(config, SETTING_session_cap)));
    json_t *all = json_pack("{s:s, s:O}", "month", month, "sessions", sessions);
    for (size_t i = 0; i < G_N_ELEMENTS(budgets); i++) {
        double used = (double)json_get_int(totals, budgets[i].column, 0) / (double)budgets[i].per_unit;
        json_object_set_new(
            all, budgets[i].name,
            json_pack("{s:f, s:I}", "used", used, "limit", (json_int_t)setting_number(config, budgets[i].setting)));
    }
    return all;
}
