#include "bot/store/history.h"

#include <inttypes.h>

#include "base/error.h"
#include "base/json.h"
#include "base/log.h"
#include "base/regex.h"
#include "base/secret.h"
#include "base/text.h"
#include "base/wait.h"
#include "bot/store/search.h"
#include "bot/store/sql.h"

enum { MAX_SUBJECT = 1000, MAX_REASON = 4000 };

ROW_TYPE(history_row, HistoryRow, COLUMN(HistoryRow, id), COLUMN(HistoryRow, at_ms), NULLABLE(HistoryRow, thread),
         COLUMN(HistoryRow, actor), NULLABLE(HistoryRow, actor_name), COLUMN(HistoryRow, action),
         COLUMN(HistoryRow, subject), NULLABLE(HistoryRow, detail), COLUMN(HistoryRow, outcome),
         NULLABLE(HistoryRow, reason), NULLABLE(HistoryRow, next), COLUMN(HistoryRow, rules_version));
ROW_TYPE(refusal_count_row, RefusalCount, COLUMN(RefusalCount, action), COLUMN(RefusalCount, outcome),
         COLUMN(RefusalCount, count));

char *history_mask(const char *text)
{
    g_autofree char *masked = secret_mask(text);
    const GRegex *login = REGEX("(https?://)[^/\\s]+@", G_REGEX_CASELESS | G_REGEX_RAW);
    return g_regex_replace(login, masked, -1, 0, "\\1[secret]@", 0, NULL);
}

void history_record(Store *store, const HistoryEntry *entry)
{
    const GError *refusal = entry->refusal;
    g_autofree char *masked_subject = history_mask(entry->subject ? entry->subject : "");
    g_autofree char *subject = text_one_line(masked_subject, MAX_SUBJECT);
    g_autofree char *masked_reason = refusal ? history_mask(refusal->message) : NULL;
    g_autofree char *reason = refusal ? text_clip(masked_reason, MAX_REASON) : NULL;
    g_autofree char *next = refusal ? history_mask(error_next_step(refusal)) : NULL;
    json_auto_t *detail = secret_mask_json(entry->detail);
    const char *outcome = refusal                                  ? error_code_name(error_code(refusal))
                          : json_get_bool(detail, "failed", false) ? "failed"
                                                                   : "done";

    log_info("thread %" PRId64 ": %s by %s: %s", entry->thread, entry->action, entry->actor ? entry->actor : "thimble",
             outcome);
    g_autoptr(GError) error = NULL;
    if (!store_exec(store, &error,
                    "INSERT INTO history (at_ms, thread, actor, action, subject, detail, outcome, reason, next,"
                    " rules_version) VALUES (?, nullif(?, 0),"
                    " ?, ?, ?, ?, ?, ?, ?, (SELECT max(version) FROM rules))",
                    sql_int(now_ms()), sql_int(entry->thread), sql_text(entry->actor ? entry->actor : "thimble"),
                    sql_text(entry->action), sql_text(subject), sql_json(detail), sql_text(outcome), sql_text(reason),
                    sql_text(next)))
        log_error("recording %s in the history: %s", entry->action, error->message);
}

static void mask_member(char **text)
{
    g_autofree char *stored = *text;
    *text = stored ? secret_mask(stored) : NULL;
}

/* Version 0.1.0 stored tokens as they came. */
static GPtrArray *mask_rows(GPtrArray *rows)
{
    for (guint i = 0; rows && i < rows->len; i++) {
        HistoryRow *row = rows->pdata[i];
        json_auto_t *detail = row->detail;
        row->detail = secret_mask_json(detail);
        mask_member(&row->subject);
        mask_member(&row->reason);
        mask_member(&row->next);
    }
    return rows;
}

#define SELECT_ENTRIES "SELECT history.*, (SELECT name FROM names WHERE id = actor) AS actor_name FROM "
#define MATCHES "words MATCH ?3"
#define OF_THREAD(condition) \
    SELECT_ENTRIES "history WHERE thread = ?1 AND id < ?2 AND " condition " ORDER BY id DESC LIMIT ?4"
#define SEARCHED_IN_THREAD(condition) \
    OF_THREAD("EXISTS (SELECT 1 FROM history_search WHERE rowid = history.id AND " condition ")")
#define SEARCHED(condition) \
    SELECT_ENTRIES "history_search s CROSS JOIN history ON id = s.rowid WHERE s.rowid < ?2 AND " condition \
                   " ORDER BY s.rowid DESC LIMIT ?4"

static const char *statement_for(const HistoryQuery *query, const Search *search)
{
    if (search->match)
        return query->thread ? SEARCHED_IN_THREAD(MATCHES) : SEARCHED(MATCHES);
    if (search->short_text)
        return query->thread ? SEARCHED_IN_THREAD(SEARCH_HOLDS_SHORT("?3")) : SEARCHED(SEARCH_HOLDS_SHORT("?3"));
    return query->thread ? OF_THREAD("1") : SELECT_ENTRIES "history WHERE id < ?2 ORDER BY id DESC LIMIT ?4";
}

GPtrArray *history_find(Store *store, const HistoryQuery *query, GError **error)
{
    g_auto(Search) search = {0};
    if (!search_parse(store, query->search, &search, error))
        return NULL;
    const SqlValue *values = SQL_VALUES(sql_int(query->thread), sql_int(query->before ?: INT64_MAX),
                                        sql_text(search.match ?: search.short_text), sql_int(query->limit));
    return mask_rows(store_query_all(store, &history_row, statement_for(query, &search), values, error));
}

bool history_has_refusal(Store *store, int64_t thread, const char *action, const char *reason, bool *found,
                         GError **error)
{
    return store_exists(store, found, error,
                        "SELECT 1 FROM history WHERE thread = ? AND action = ? AND reason = ? LIMIT 1", sql_int(thread),
                        sql_text(action), sql_text(reason));
}

bool history_delete_before(Store *store, int64_t before_ms, bool *more, GError **error)
{
    return store_exists(store, more, error,
                        "DELETE FROM history WHERE id IN (SELECT id FROM history WHERE at_ms < ? LIMIT ?) RETURNING 1",
                        sql_int(before_ms), sql_int(DELETE_BATCH));
}

GPtrArray *history_count_refusals(Store *store, int64_t since_ms, GError **error)
{
    return store_all(store, &refusal_count_row, error,
                     "SELECT iif(action GLOB '*[^a-z_.]*', 'other', action) AS action, outcome, count(*) AS count"
                     " FROM history WHERE at_ms >= ? AND next NOT NULL GROUP BY 1, 2",
                     sql_int(since_ms));
}
