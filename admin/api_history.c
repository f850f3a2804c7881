/* Routes for the history and for usage. */
#include <string.h>

#include "admin/api.h"
#include "base/error.h"
#include "base/json.h"
#include "base/regex.h"
#include "base/secret.h"
#include "base/text.h"
#include "bot/policy/budgets.h"
#include "bot/store/history.h"
#include "bot/store/mcp_catalogs.h"
#include "bot/store/usage.h"
#include "bot/store/usage_counts.h"
#include "bot/store/usage_shares.h"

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
    g_autoptr(GPtrArray) rows = read_query(call, &query, error) ? history_find(call->bot->store, &query, error) : NULL;
    return rows_to_json(rows);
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

static const char *const columns[] = {"id",      "time_utc", "thread", "actor",         "action",    "subject",
                                      "outcome", "reason",   "next",   "rules_version", "actor_name"};

/* The heading, if `entry` is NULL. */
static void append_row(GString *csv, const HistoryRow *entry)
{
    json_auto_t *row = entry ? row_to_json(entry) : NULL;
    g_autofree char *time = entry ? text_time(entry->at_ms) : NULL;
    json_object_set_new(row, "time_utc", json_text(time));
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
        g_autoptr(GPtrArray) rows =
            wait_check(call->wait, error) ? history_find(call->bot->store, &query, error) : NULL;
        if (!rows)
            return NULL;
        count = rows->len;
        for (size_t i = 0; i < count; i++) {
            append_row(csv, rows->pdata[i]);
            query.before = ((const HistoryRow *)rows->pdata[i])->id;
        }
        if (csv->len > MAX_EXPORT_BYTES)
            return or_null(fail(error, ERROR_TOO_LARGE,
                                "the export would be larger than %d MiB" NEXT_STEP
                                "Narrow it to a thread, a search, or the entries before an id.",
                                MAX_EXPORT_BYTES >> 20));
    }
    call->request->reply_bytes = g_string_free_to_bytes(g_steal_pointer(&csv));
    return json_object();
}

static json_t *describe_month(Store *store, const char *month, GError **error)
{
    if (!g_regex_match(REGEX("^\\d{4}-(0[1-9]|1[0-2])\\z", 0), month, 0, NULL))
        return or_null(fail(error, ERROR_INVALID, "'%.40s' is not a month" NEXT_STEP "Write it as 2026-01.", month));
    g_autoptr(GPtrArray) threads = usage_by_thread(store, month, TOP_THREADS, error);
    g_autoptr(GPtrArray) mcp = threads ? mcp_usage_of_month(store, month, error) : NULL;
    g_autoptr(UsageCounts) counts = mcp ? usage_counts_of_month(store, month, error) : NULL;
    json_t *shares = counts ? usage_shares_describe(store, month, error) : NULL;
    if (shares)
        json_object_update_new(shares, json_pack("{s:s, s:o, s:o, s:o}", "month", month, "counts", row_to_json(counts),
                                                 "threads", rows_to_json(threads), "mcp", rows_to_json(mcp)));
    return shares;
}

/* "budgets" are this month's, "days" and "models" cover the last 30 UTC days, and the rest the `month` asked for. */
static json_t *describe_usage(ApiCall *call, GError **error)
{
    Store *store = call->bot->store;
    int64_t since = (now_ms() / DAY_MS - (USAGE_DAYS - 1)) * DAY_MS;
    json_auto_t *budgets = budgets_describe(store, call->bot->config, now_ms(), error);
    g_autoptr(GPtrArray) days = budgets ? usage_by_day(store, since, error) : NULL;
    g_autoptr(GPtrArray) models = days ? usage_by_model(store, since, error) : NULL;
    const char *month = json_get_text(call->args, "month", json_get_text(budgets, "month", ""));
    json_auto_t *usage = models ? describe_month(store, month, error) : NULL;
    if (!usage)
        return NULL;
    json_object_update_new(usage, json_pack("{s:O, s:o, s:o}", "budgets", budgets, "days", rows_to_json(days), "models",
                                            rows_to_json(models)));
    return secret_mask_json(usage);
}

/* clang-format off */
#define HISTORY_ARGUMENTS \
    {"search", ARG_TEXT, "only entries that match this text"}, \
    {"thread", ARG_TEXT | ARG_NUMBER, "only those of the thread with this number or name"}, \
    {"before", ARG_NUMBER, "only those before the entry with this id"}
/* clang-format on */

const ApiRoute history_routes[] = {
    {"history.list", FOR_ADMINS, .run = list_history, .about = "List the history, newest first",
     .gives = "a list with each entry's `id`, `actor`, `action`, `subject` and `outcome`",
     .arguments = ARGUMENTS(HISTORY_ARGUMENTS, LIMIT_ARGUMENT)},
    {"history.export", FOR_ADMINS, "thread search", .run = export_history, .gives_bytes = true,
     .about = "Export every matching entry of the history", .gives = "CSV in UTF-8, of up to 48 MiB",
     .arguments = ARGUMENTS(HISTORY_ARGUMENTS)},
    {"usage.get", FOR_ADMINS, .run = describe_usage, .about = "Show spend and budgets",
     .gives = "this month's `budgets`, the last 30 `days` and their `models`, and the shares of the `month`",
     .arguments = ARGUMENTS({"month", ARG_TEXT, "a UTC month such as `2026-01`, instead of this one"})},
    {0},
};
