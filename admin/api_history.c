/* Routes for the history and for usage. */
#include <string.h>

#include "admin/api.h"
#include "base/error.h"
#include "base/json.h"
#include "base/text.h"
#include "bot/config/budgets.h"
#include "bot/store/history.h"

enum { EXPORT_PAGE = 2000, MAX_EXPORT_BYTES = 48 << 20, USAGE_DAYS = 30, TOP_THREADS = 10 };

static bool read_query(ApiCall *call, HistoryQuery *query, GError **error)
{
    *query = (HistoryQuery){.before = json_get_int(call->args, "before", 0),
                            .search = json_get_text(call->args, "search", NULL),
                            .limit = api_page_size(call)};
    g_autoptr(Thread) thread = json_object_get(call->args, "thread") ? api_find_thread(call, error) : NULL;
    query->thread = thread ? thread->id : 0;
    return thread || !json_object_get(call->args, "thread");
}

static json_t *list_history(ApiCall *call, GError **error)
{
    HistoryQuery query;
    return read_query(call, &query, error) ? history_find(call->bot->store, &query, error) : NULL;
}

static void append_cell(GString *csv, const json_t *value)
{
    if (json_is_integer(value))
        g_string_append_printf(csv, "%" JSON_INTEGER_FORMAT, json_integer_value(value));
    if (!json_is_string(value))
        return;
    const char *text = json_string_value(value);
    char first = text[strspn(text, " \t\r\n")];
    /* A spreadsheet runs a cell that begins with one of these as a formula, quoted or not. */
    g_string_append(csv, first && strchr("=+-@", first) ? "\"'" : "\"");
    for (const char *c = text; *c; c++)
        g_string_append_len(csv, *c == '"' ? "\"\"" : c, *c == '"' ? 2 : 1);
    g_string_append_c(csv, '"');
}

static const char *const columns[] = {"id",      "time_utc", "thread", "actor", "action",
                                      "subject", "outcome",  "reason", "next",  "rules_version"};

static void append_row(GString *csv, json_t *row)
{
    g_autofree char *time = text_time(json_get_int(row, "at_ms", 0));
    json_object_set_new(row, "time_utc", json_string(time));
    for (size_t i = 0; i < G_N_ELEMENTS(columns); i++) {
        if (row)
            append_cell(csv, json_object_get(row, columns[i]));
        else
            g_string_append(csv, columns[i]);
        g_string_append(csv, i + 1 < G_N_ELEMENTS(columns) ? "," : "\r\n");
    }
}

/* Every matching entry as CSV, newest first. The byte order mark makes Excel read it as UTF-8. */
static json_t *export_history(ApiCall *call, GError **error)
{
    HistoryQuery query;
    if (!read_query(call, &query, error))
        return NULL;
    g_autoptr(GString) csv = g_string_new("\uFEFF");
    append_row(csv, NULL);
    query.limit = EXPORT_PAGE;
    for (size_t count = EXPORT_PAGE; count == EXPORT_PAGE;) {
        json_auto_t *rows = wait_check(call->wait, error) ? history_find(call->bot->store, &query, error) : NULL;
        if (!rows)
            return NULL;
        count = json_array_size(rows);
        for (size_t i = 0; i < count; i++)
            append_row(csv, json_array_get(rows, i));
        query.before = json_get_int(json_array_get(rows, count - 1), "id", 0);
        if (csv->len > MAX_EXPORT_BYTES)
            return or_null(fail(error, ERROR_TOO_LARGE,
                                "the export would be larger than %d MiB" NEXT_STEP
                                "Narrow it to a thread, a search, or the entries before an id.",
                                MAX_EXPORT_BYTES >> 20));
    }
    call->request->reply_bytes = g_string_free_to_bytes(g_steal_pointer(&csv));
    return json_object();
}

/* {"budgets", "days", "models", "threads"}; days and models cover the last 30 UTC days, and the rest this month. */
static json_t *describe_usage(ApiCall *call, GError **error)
{
    Store *store = call->bot->store;
    const int64_t day_ms = 86400000;
    int64_t since = (now_ms() / day_ms - (USAGE_DAYS - 1)) * day_ms;
    json_auto_t *budgets = budgets_describe(call->bot->config, now_ms(), error);
    json_auto_t *days =
        budgets ? store_rows(store, error, "SELECT * FROM usage_days WHERE day >= date(? / 1000, 'unixepoch')",
                             sql_int(since))
                : NULL;
    json_auto_t *models =
        days ? store_rows(store, error,
                          "SELECT model, sum(requests) AS requests, sum(input_tokens) AS input_tokens,"
                          " sum(cache_read_tokens) AS cache_read_tokens, sum(cache_write_tokens) AS"
                          " cache_write_tokens, sum(output_tokens) AS output_tokens, sum(cost_micros) AS"
                          " cost_micros FROM usage_models WHERE day >= date(? / 1000, 'unixepoch') GROUP BY model",
                          sql_int(since))
             : NULL;
    json_auto_t *threads =
        models ? store_rows(store, error,
                            "SELECT id, title, cost_micros, code_ms FROM usage_threads JOIN threads ON id = thread"
                            " WHERE month = ? ORDER BY cost_micros DESC, code_ms DESC LIMIT ?",
                            sql_text(json_get_text(budgets, "month", "")), sql_int(TOP_THREADS))
               : NULL;
    return threads ? json_pack("{s:O, s:O, s:O, s:O}", "budgets", budgets, "days", days, "models", models, "threads",
                               threads)
                   : NULL;
}

const ApiRoute history_routes[] = {
    {"history.list", FOR_ADMINS, .run = list_history},
    {"history.export", FOR_ADMINS, "thread search", .run = export_history},
    {"usage.get", FOR_ADMINS, .run = describe_usage},
    {0},
};
