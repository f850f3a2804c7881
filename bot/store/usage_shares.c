#include "bot/store/usage_shares.h"

#include "base/json.h"
#include "bot/store/sql.h"

enum { MAX_MERGED = 50 };

typedef struct {
    char *id, *name;
    int64_t cost_micros, code_ms, receipt_ms, spare_ms;
    int64_t pulls_opened, pulls_merged, cost_per_merged_micros, receipts, receipts_passed;
} Share;
#define FIGURES \
    COLUMN(Share, cost_micros), COLUMN(Share, code_ms), COLUMN(Share, receipt_ms), COLUMN(Share, spare_ms), \
        COLUMN(Share, pulls_opened), COLUMN(Share, pulls_merged), NULLABLE(Share, cost_per_merged_micros), \
        COLUMN(Share, receipts), COLUMN(Share, receipts_passed)
ROW_TYPE(share_row, Share, COLUMN(Share, id), COLUMN(Share, name), FIGURES);
ROW_TYPE(total_row, Share, FIGURES);

typedef struct {
    int64_t thread, number, merged_ms, cost_micros, code_ms;
    char *repo, *url, *title;
} Merged;
ROW_TYPE(merged_row, Merged, COLUMN(Merged, thread), COLUMN(Merged, repo), COLUMN(Merged, number), COLUMN(Merged, url),
         COLUMN(Merged, title), COLUMN(Merged, merged_ms), COLUMN(Merged, cost_micros), COLUMN(Merged, code_ms));

#define SUM(column) " ifnull(sum(" #column "), 0) AS " #column ","
#define SUM_TIMES SUM(code_ms) SUM(receipt_ms) SUM(spare_ms)
#define SUM_RESULTS SUM(pulls_opened) SUM(pulls_merged) SUM(receipts) SUM(receipts_passed)
#define SUMS SUM_TIMES SUM_RESULTS SUM(cost_micros) " sum(cost_micros) / sum(pulls_merged) AS cost_per_merged_micros"
#define PART_OF_THREAD(column) \
    " (SELECT ifnull(sum(" column "), 0) FROM usage WHERE thread = p.thread)" \
    " / (SELECT count(*) FROM pulls WHERE thread = p.thread AND merged_ms NOT NULL) AS " column

void usage_add_spare_time(Store *store, const char *agent, const char *repo, int64_t ms)
{
    DEFER_FLUSH();
    store_exec(store, NULL, "INSERT INTO usage_tally (at_ms, agent, repo, spare_ms) VALUES (?, ?, ?, ?)",
               sql_int(now_ms()), sql_text(agent), sql_text(repo), sql_int(ms));
}

static json_t *list_shares(Store *store, const char *month, const char *kind, GError **error)
{
    g_autoptr(GPtrArray) rows =
        store_all(store, &share_row, error,
                  "SELECT s.name AS id, ifnull((SELECT n.name FROM names n WHERE kind = 'person' AND n.id = s.name), "
                  "s.name) AS name," SUMS " FROM usage_shares s WHERE month = ? AND kind = ?"
                  " AND max(cost_micros, code_ms, spare_ms, pulls_opened, pulls_merged, receipts) > 0"
                  " GROUP BY s.name ORDER BY cost_micros DESC, code_ms DESC",
                  sql_text(month), sql_text(kind));
    return rows_to_json(rows);
}

static json_t *list_merged(Store *store, const char *month, GError **error)
{
    g_autoptr(GPtrArray) rows =
        store_all(store, &merged_row, error,
                  "SELECT thread, repo, number, url, ifnull(p.title, t.title) AS title, merged_ms," PART_OF_THREAD(
                      "cost_micros") "," PART_OF_THREAD("code_ms") " FROM pulls p JOIN threads t ON t.id = thread "
                                                                   "WHERE merged_ms >= unixepoch(?1 || '-01') * 1000"
                                                                   " AND merged_ms < unixepoch(?1 || '-01', '+1 "
                                                                   "month') * 1000 ORDER BY merged_ms DESC LIMIT ?2",
                  sql_text(month), sql_int(MAX_MERGED));
    return rows_to_json(rows);
}

static json_t *list_months(Store *store, GError **error)
{
    g_auto(GStrv) months =
        store_texts(store, error, "SELECT DISTINCT substr(day, 1, 7) AS value FROM usage_days ORDER BY 1 DESC");
    json_t *list = months ? json_array() : NULL;
    for (char **month = months; months && *month; month++)
        json_array_append_new(list, json_string(*month));
    return list;
}

json_t *usage_shares_describe(Store *store, const char *month, GError **error)
{
    g_autoptr(GPtrArray) total =
        store_all(store, &total_row, error, "SELECT" SUMS " FROM usage_shares WHERE month = ? AND kind = 'agent'",
                  sql_text(month));
    json_auto_t *all = total ? json_pack("{s:o}", "total", row_to_json(total->pdata[0])) : NULL;
    bool read = all && json_object_set_new(all, "months", list_months(store, error)) == 0 &&
                json_object_set_new(all, "people", list_shares(store, month, "person", error)) == 0 &&
                json_object_set_new(all, "agents", list_shares(store, month, "agent", error)) == 0 &&
                json_object_set_new(all, "repos", list_shares(store, month, "repo", error)) == 0 &&
                json_object_set_new(all, "merged", list_merged(store, month, error)) == 0;
    return read ? json_steal(&all) : NULL;
}
