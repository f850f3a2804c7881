#include "bot/store/alert_posts.h"

#include "bot/store/sql.h"

static const char *const outcomes[] = {[ALERT_INVESTIGATED] = "investigated",
                                       [ALERT_REPEAT] = "repeat",
                                       [ALERT_REFUSED] = "refused",
                                       [ALERT_PASSED] = "passed",
                                       NULL};

ROW_TYPE(post_row, AlertPost, COLUMN(AlertPost, address), COLUMN(AlertPost, alert), COLUMN(AlertPost, fingerprint),
         COLUMN(AlertPost, at_ms), ENUM_COLUMN(AlertPost, outcome, outcomes), NULLABLE(AlertPost, first),
         COLUMN(AlertPost, number), NULLABLE(AlertPost, refusal));

#define IN_SPAN " FROM alert_posts WHERE alert = ? AND at_ms BETWEEN ? AND ? AND outcome = ?"
#define SPAN_VALUES(span, outcome) \
    sql_text((span).alert), sql_int((span).since_ms), sql_int((span).until_ms), sql_text(outcomes[outcome])

bool alert_post_find(Store *store, const char *address, AlertPost **post, GError **error)
{
    return store_one(store, &post_row, post, error, "SELECT * FROM alert_posts WHERE address = ?", sql_text(address));
}

bool alert_post_add(Store *store, const AlertPost *post, int64_t keep_ms, GError **error)
{
    return store_exec(
               store, error,
               "DELETE FROM alert_posts WHERE address IN (SELECT address FROM alert_posts WHERE at_ms < ? LIMIT ?)",
               sql_int(keep_ms), sql_int(DELETE_BATCH)) &&
           store_exec(store, error, "INSERT INTO alert_posts VALUES (?, ?, ?, ?, ?, ?, ?, ?)", sql_text(post->address),
                      sql_text(post->alert), sql_text(post->fingerprint), sql_int(post->at_ms),
                      sql_text(outcomes[post->outcome]), sql_text(post->first), sql_int(post->number),
                      sql_json(post->refusal));
}

bool alert_posts_find_alike(Store *store, AlertSpan span, const char *fingerprint, char **address, GError **error)
{
    return store_text(store, address, error,
                      "SELECT address AS value" IN_SPAN " AND fingerprint = ? ORDER BY at_ms DESC",
                      SPAN_VALUES(span, ALERT_INVESTIGATED), sql_text(fingerprint));
}

bool alert_posts_count(Store *store, AlertSpan span, AlertOutcome outcome, int64_t *count, GError **error)
{
    return store_int(store, count, error, "SELECT count(*) AS value" IN_SPAN, SPAN_VALUES(span, outcome));
}

bool alert_posts_find_refusal(Store *store, AlertSpan span, const char *reason, bool *found, GError **error)
{
    return store_exists(store, found, error, "SELECT 1" IN_SPAN " AND refusal ->> 'reason' = ?",
                        SPAN_VALUES(span, ALERT_REFUSED), sql_text(reason));
}

bool alert_posts_count_repeats(Store *store, const char *first, int64_t *count, GError **error)
{
    return store_int(store, count, error, "SELECT max(number) AS value FROM alert_posts WHERE first = ?",
                     sql_text(first));
}
