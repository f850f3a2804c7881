#include "bot/store/slack_restore.h"

#include <inttypes.h>
#include <string.h>

#include "base/json.h"
#include "bot/store/snapshot.h"
#include "bot/store/sql.h"

/* In all of these, ?1 is when the restore began, as a `ts`. The replaced store may be of format 13. */
#define IS_REQUEST "verdict IN ('words', 'command')"
#define IS_IN(threads) "address IN (SELECT address FROM threads WHERE surface = 'slack' AND id IN (" threads "))"
#define RUNNING "SELECT thread FROM turns WHERE outcome IS NULL"
#define UNDELIVERED "SELECT thread FROM posts WHERE surface = 'slack' AND delivered_ms IS NULL"
/* A click cannot be fetched again. */
#define WAITING \
    "SELECT thread FROM messages WHERE state = 'waiting'" \
    " AND (key < ?1 OR key IN (SELECT ts FROM slack_events WHERE verdict = 'click'))"
#define UNFINISHED \
    "state = 'accepted' OR state = 'new' AND (payload ->> 'mention' OR payload ->> 'direct'" \
    " OR payload ->> 'forgotten' OR address IN (SELECT address FROM slack_events WHERE " IS_REQUEST "))"
#define UNANSWERED IS_REQUEST " AND " IS_IN(RUNNING " UNION " UNDELIVERED " UNION " WAITING)

/* Each of these gives an event's key, address, ts, user and verdict. A notice has no verdict. */
#define NOTICES(condition) \
    "SELECT 'forgotten:' || address || ?1, address, max(ts), user, NULL FROM slack_events" \
    " WHERE ts < ?1 AND (" condition ") GROUP BY address"
#define FETCHED_AGAIN \
    "SELECT key, address, ts, user, verdict FROM slack_events" \
    " WHERE ts >= ?1 AND (verdict = 'instant' OR " IS_REQUEST ")"

#define FOUND "WITH found (key, address, ts, user, verdict) AS "
#define AS_JSON " SELECT json_group_array(json_array(key, address, ts, user, verdict)) AS value FROM found"
#define FOUND_IN_JSON FOUND "(SELECT value ->> 0, value ->> 1, value ->> 2, value ->> 3, value ->> 4 FROM json_each(?))"

static char *ts_at(int64_t at_ms)
{
    return g_strdup_printf("%010" PRId64 ".%03d000", at_ms / 1000, (int)(at_ms % 1000));
}

json_t *slack_restore_read_replaced(const char *path, int64_t began_ms, Wait wait, GError **error)
{
    g_autofree char *began = ts_at(began_ms);
    g_autofree char *events =
        store_peek(path, FOUND "(" NOTICES(UNFINISHED " OR " UNANSWERED) " UNION ALL " FETCHED_AGAIN ")" AS_JSON, began,
                   wait, error);
    return events ? json_parse_own(events, strlen(events), error) : NULL;
}

/* An instant command has been answered, so its key is kept. A request runs again, and is marked as one: without a
 * mention, only the events that the restore has lost would show that it was said to Thimble. */
static bool add_found(Store *store, SqlValue events, int *notices, GError **error)
{
    g_autoptr(GArray) added = store_ints(
        store, error,
        FOUND_IN_JSON
        " INSERT OR IGNORE INTO slack_events (key, address, ts, user, verdict, state, payload, received_ms)"
        " SELECT *, iif(verdict IS NULL, 'new', 'done'), iif(verdict IS NULL, '{\"forgotten\": true}', NULL),"
        " ? FROM found WHERE verdict = 'instant' OR verdict IS NULL AND NOT " IS_IN(
            RUNNING) " RETURNING state = 'new' AS value",
        events, sql_int(now_ms()));
    for (guint i = 0; added && i < added->len; i++)
        *notices += (int)g_array_index(added, int64_t, i);
    return added && store_exec(store, error,
                               FOUND_IN_JSON " INSERT OR IGNORE INTO slack_restored_requests"
                                             " SELECT address, ts FROM found WHERE " IS_REQUEST,
                               events);
}

bool slack_restore_settle(Store *store, int64_t began_ms, const json_t *replaced, int *notices, GError **error)
{
    g_autofree char *began = ts_at(began_ms);
    g_autofree char *unfinished = NULL;
    *notices = 0;
    return store_text(store, &unfinished, error, FOUND "(" NOTICES(UNFINISHED) ")" AS_JSON, sql_text(began)) &&
           store_exec(store, error,
                      "UPDATE slack_events SET state = 'done', verdict = 'dropped' WHERE state != 'done'") &&
           store_exec(store, error,
                      "UPDATE posts SET delivery = json_object('step', 0, 'tried_ms', created_ms)"
                      " WHERE surface = 'slack' AND delivered_ms IS NULL AND delivery IS NULL") &&
           (!replaced || add_found(store, sql_json(replaced), notices, error)) &&
           add_found(store, sql_text(unfinished), notices, error);
}

bool slack_restore_skip_ids(Store *store, int64_t id, GError **error)
{
    return store_exec(store, error,
                      "INSERT INTO sqlite_sequence SELECT column1, 0 FROM (VALUES ('turns'), ('posts'))"
                      " WHERE column1 NOT IN (SELECT name FROM sqlite_sequence)") &&
           store_exec(store, error, "UPDATE sqlite_sequence SET seq = max(seq, ?) WHERE name IN ('turns', 'posts')",
                      sql_int(id));
}
