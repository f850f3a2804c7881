#include "bot/store/usage.h"

#include "base/wait.h"
#include "bot/store/sql.h"

/* A sum over no rows is NULL. */
ROW_TYPE(sum_row, Usage, NULLABLE(Usage, input_tokens), NULLABLE(Usage, cache_read_tokens),
         NULLABLE(Usage, cache_write_tokens), NULLABLE(Usage, output_tokens), NULLABLE(Usage, cost_micros),
         NULLABLE(Usage, code_ms));
ROW_TYPE(cost_row, Usage, NULLABLE(Usage, cost_micros), NULLABLE(Usage, code_ms));
ROW_TYPE(day_row, DayUsage, COLUMN(DayUsage, day), COLUMN(DayUsage, cost_micros), COLUMN(DayUsage, code_ms));
ROW_TYPE(model_row, ModelUsage, COLUMN(ModelUsage, model), COLUMN(ModelUsage, requests),
         COLUMN(ModelUsage, input_tokens), COLUMN(ModelUsage, cache_read_tokens),
         COLUMN(ModelUsage, cache_write_tokens), COLUMN(ModelUsage, output_tokens), COLUMN(ModelUsage, cost_micros));
ROW_TYPE(thread_row, ThreadUsage, COLUMN(ThreadUsage, id), COLUMN(ThreadUsage, title), COLUMN(ThreadUsage, cost_micros),
         COLUMN(ThreadUsage, code_ms));

#define SUM_TOKENS \
    " sum(input_tokens) AS input_tokens, sum(cache_read_tokens) AS cache_read_tokens," \
    " sum(cache_write_tokens) AS cache_write_tokens, sum(output_tokens) AS output_tokens"
#define SUM_COSTS " sum(cost_micros) AS cost_micros, sum(code_ms) AS code_ms"

bool usage_record(Store *store, int64_t thread, int64_t turn, const Usage *usage, GError **error)
{
    DEFER_FLUSH();
    return store_exec(store, error,
                      "INSERT INTO usage (at_ms, thread, turn, model, input_tokens, cache_read_tokens,"
                      " cache_write_tokens, output_tokens, cost_micros, code_ms, repo)"
                      " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                      sql_int(now_ms()), sql_int(thread), sql_int(turn), sql_text(usage->model),
                      sql_int(usage->input_tokens), sql_int(usage->cache_read_tokens),
                      sql_int(usage->cache_write_tokens), sql_int(usage->output_tokens), sql_int(usage->cost_micros),
                      sql_int(usage->code_ms), sql_text(usage->repo));
}

static bool take_sum(GPtrArray *taken, Usage *total)
{
    g_autoptr(GPtrArray) rows = taken;
    *total = rows ? *(const Usage *)rows->pdata[0] : (Usage){0};
    return rows != NULL;
}

bool usage_total(Store *store, int64_t thread, int64_t turn, Usage *total, GError **error)
{
    return take_sum(store_all(store, &sum_row, error,
                              "SELECT" SUM_TOKENS "," SUM_COSTS " FROM usage WHERE thread = ? AND turn BETWEEN ? AND ?",
                              sql_int(thread), sql_int(turn), sql_int(turn ? turn : INT64_MAX)),
                    total);
}

bool usage_of_month(Store *store, const char *month, Usage *total, GError **error)
{
    return take_sum(store_all(store, &cost_row, error,
                              "SELECT" SUM_COSTS " FROM usage_days WHERE day BETWEEN ?1 || '-01' AND ?1 || '-31'",
                              sql_text(month)),
                    total);
}

bool usage_of_all_time(Store *store, Usage *total, GError **error)
{
    return take_sum(store_all(store, &cost_row, error, "SELECT" SUM_COSTS " FROM usage_days"), total);
}

GPtrArray *usage_by_day(Store *store, int64_t since_ms, GError **error)
{
    return store_all(store, &day_row, error, "SELECT * FROM usage_days WHERE day >= date(? / 1000, 'unixepoch')",
                     sql_int(since_ms));
}

GPtrArray *usage_by_model(Store *store, int64_t since_ms, GError **error)
{
    return store_all(store, &model_row, error,
                     "SELECT model, sum(requests) AS requests," SUM_TOKENS ", sum(cost_micros) AS cost_micros"
                     " FROM usage_models WHERE day >= date(? / 1000, 'unixepoch') GROUP BY model",
                     sql_int(since_ms));
}

GPtrArray *usage_by_thread(Store *store, const char *month, int64_t limit, GError **error)
{
    return store_all(store, &thread_row, error,
                     "SELECT id, title, cost_micros, code_ms FROM usage_threads JOIN threads ON id = thread"
                     " WHERE month = ? ORDER BY cost_micros DESC, code_ms DESC LIMIT ?",
                     sql_text(month), sql_int(limit));
}

bool sessions_add(Store *store, const char *month, int64_t thread, GError **error)
{
    return store_exec(store, error, "INSERT OR IGNORE INTO sessions VALUES (?, ?)", sql_text(month), sql_int(thread));
}

bool sessions_held_in(Store *store, const char *month, int64_t thread, bool *held, GError **error)
{
    return store_exists(store, held, error, "SELECT 1 FROM sessions WHERE month = ? AND thread = ?", sql_text(month),
                        sql_int(thread));
}

bool sessions_count(Store *store, const char *month, int64_t *count, GError **error)
{
    return store_int(store, count, error, "SELECT count(*) AS value FROM sessions WHERE month = ?", sql_text(month));
}

bool sessions_held_by(Store *store, int64_t thread, bool *held, GError **error)
{
    return store_exists(store, held, error, "SELECT 1 FROM sessions WHERE thread = ? LIMIT 1", sql_int(thread));
}
