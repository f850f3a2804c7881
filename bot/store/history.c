#include "bot/store/history.h"

#include <inttypes.h>

#include "base/error.h"
#include "base/json.h"
#include "base/log.h"
#include "base/secret.h"
#include "base/text.h"
#include "base/wait.h"

enum { MAX_SUBJECT = 1000, MAX_REASON = 4000 };

char *history_mask(const char *text)
{
    g_autofree char *masked = secret_mask(text);
    g_autoptr(GRegex) login = g_regex_new("(https?://)[^/\\s]+@", G_REGEX_CASELESS | G_REGEX_RAW, 0, NULL);
    return g_regex_replace(login, masked, -1, 0, "\\1[secret]@", 0, NULL);
}

void history_record(Store *store, const HistoryEntry *entry)
{
    const GError *refusal = entry->refusal;
    g_autofree char *masked_subject = history_mask(entry->subject ? entry->subject : "");
    g_autofree char *subject = text_one_line(masked_subject, MAX_SUBJECT);
    g_autofree char *masked_reason = refusal ? history_mask(refusal->message) : NULL;
    g_autofree char *reason = refusal ? text_clip(masked_reason, MAX_REASON) : NULL;
    json_auto_t *detail = secret_mask_json(entry->detail);

    log_info("thread %" PRId64 ": %s by %s: %s", entry->thread, entry->action, entry->actor ? entry->actor : "thimble",
             refusal ? error_code_name(error_code(refusal)) : "done");
    g_autoptr(GError) error = NULL;
    if (!store_exec(store, &error,
                    "INSERT INTO history (at_ms, thread, actor, action, subject, detail, outcome, reason, next,"
                    " rules_version) VALUES (?, nullif(?, 0),"
                    " ?, ?, ?, ?, ?, ?, ?, (SELECT max(version) FROM rules))",
                    sql_int(now_ms()), sql_int(entry->thread), sql_text(entry->actor ? entry->actor : "thimble"),
                    sql_text(entry->action), sql_text(subject), sql_json(detail),
                    sql_text(refusal ? error_code_name(error_code(refusal)) : "done"), sql_text(reason),
                    sql_text(refusal ? error_next_step(refusal) : NULL)))
        log_error("recording %s in the history: %s", entry->action, error->message);
}

json_t *history_find(Store *store, const HistoryQuery *query, GError **error)
{
#define MATCHING \
    " id < ?2 AND (?3 = '' OR instr(lower(actor || ' ' || action || ' ' || subject || ' ' || outcome || ' ' ||" \
    " coalesce(reason, '')), lower(?3))) ORDER BY id DESC LIMIT ?4"
    const SqlValue *values = SQL_VALUES(sql_int(query->thread), sql_int(query->before ? query->before : INT64_MAX),
                                        sql_text(query->search ? query->search : ""), sql_int(query->limit));
    return store_query(store,
                       query->thread ? "SELECT * FROM history WHERE thread = ?1 AND" MATCHING
                                     : "SELECT * FROM history WHERE ?1 = 0 AND" MATCHING,
                       values, error);
#undef MATCHING
}

bool usage_record(Store *store, int64_t thread, int64_t turn, const Usage *usage, GError **error)
{
    return store_exec(store, error,
                      "INSERT INTO usage (at_ms, thread, turn, model, input_tokens, cache_read_tokens,"
                      " cache_write_tokens, output_tokens, cost_micros, code_ms) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                      sql_int(now_ms()), sql_int(thread), sql_int(turn), sql_text(usage->model),
                      sql_int(usage->input_tokens), sql_int(usage->cache_read_tokens),
                      sql_int(usage->cache_write_tokens), sql_int(usage->output_tokens), sql_int(usage->cost_micros),
                      sql_int(usage->code_ms));
}

bool usage_total(Store *store, int64_t thread, int64_t turn, Usage *total, GError **error)
{
    json_auto_t *row = store_row(store, error,
                                 "SELECT sum(input_tokens) AS input, sum(cache_read_tokens) AS read,"
                                 " sum(cache_write_tokens) AS written, sum(output_tokens) AS output,"
                                 " sum(cost_micros) AS cost, sum(code_ms) AS code FROM usage"
                                 " WHERE thread = ? AND turn BETWEEN ? AND ?",
                                 sql_int(thread), sql_int(turn), sql_int(turn ? turn : INT64_MAX));
    *total = (Usage){.input_tokens = json_get_int(row, "input", 0),
                     .cache_read_tokens = json_get_int(row, "read", 0),
                     .cache_write_tokens = json_get_int(row, "written", 0),
                     .output_tokens = json_get_int(row, "output", 0),
                     .cost_micros = json_get_int(row, "cost", 0),
                     .code_ms = json_get_int(row, "code", 0)};
    return row != NULL;
}
