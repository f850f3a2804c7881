#include "bot/store/slack_events.h"

#include "base/wait.h"
#include "bot/store/sql.h"

static const char *const states[] = {[EVENT_NEW] = "new", [EVENT_ACCEPTED] = "accepted", [EVENT_DONE] = "done", NULL};
static const char *const verdicts[] = {[VERDICT_NONE] = "none",
                                       [VERDICT_WORDS] = "words",
                                       [VERDICT_COMMAND] = "command",
                                       [VERDICT_INSTANT] = "instant",
                                       [VERDICT_STOP] = "stop",
                                       [VERDICT_DROPPED] = "dropped",
                                       [VERDICT_REFUSED] = "refused",
                                       [VERDICT_ASIDE] = "aside",
                                       [VERDICT_APP] = "app",
                                       [VERDICT_CLICK] = "click",
                                       NULL};
static const char *const quotas[] = {[QUOTA_MESSAGE] = "message", [QUOTA_STOP] = "stop"};

ROW_TYPE(event_row, SlackEventRow, COLUMN(SlackEventRow, id), COLUMN(SlackEventRow, received_ms),
         COLUMN(SlackEventRow, address), COLUMN(SlackEventRow, ts), COLUMN(SlackEventRow, user),
         ENUM_COLUMN(SlackEventRow, verdict, verdicts), NULLABLE(SlackEventRow, payload),
         COLUMN(SlackEventRow, counted));
ROW_TYPE(thread_state_row, SlackThreadState, COLUMN(SlackThreadState, joined), NULLABLE(SlackThreadState, partner),
         COLUMN(SlackThreadState, restored_request));
ROW_TYPE(notice_row, OwedNotice, COLUMN(OwedNotice, address), COLUMN(OwedNotice, ts), COLUMN(OwedNotice, received_ms),
         COLUMN(OwedNotice, first_id), COLUMN(OwedNotice, last_id), COLUMN(OwedNotice, count));

#define EVENT_COLUMNS "id, received_ms, address, ts, user, ifnull(verdict, 'none') AS verdict, quota NOTNULL AS counted"

bool slack_events_add(Store *store, const NewSlackEvent *event, GError **error)
{
    return store_exec(store, error,
                      "INSERT INTO slack_events (key, address, ts, user, payload, state, verdict, received_ms)"
                      " SELECT ?1, ?2, ?3, ?4, ?5, iif(?5 IS NULL, 'done', 'new'), iif(?5 IS NULL, 'app', NULL), ?6"
                      " WHERE ?5 IS NOT NULL OR EXISTS (SELECT 1 FROM slack_events WHERE address = ?2)"
                      " ON CONFLICT DO NOTHING",
                      sql_text(event->key), sql_text(event->address), sql_text(event->ts), sql_text(event->user),
                      sql_json(event->payload), sql_int(now_ms()));
}

bool slack_events_next(Store *store, const char *address, EventState state, SlackEventRow **event, GError **error)
{
    return store_one(store, &event_row, event, error,
                     "SELECT " EVENT_COLUMNS ", payload FROM slack_events WHERE address = ? AND state = ?"
                     " ORDER BY ts LIMIT 1",
                     sql_text(address), sql_text(states[state]));
}

GStrv slack_events_unfinished(Store *store, GError **error)
{
    return store_texts(store, error,
                       "SELECT address AS value FROM slack_events WHERE payload IS NOT NULL AND state != 'done'"
                       " ORDER BY received_ms");
}

bool slack_events_accept(Store *store, const SlackEventRow *event, Verdict verdict, const json_t *payload,
                         GError **error)
{
    DEFER_FLUSH();
    g_autoptr(Transaction) transaction = store_begin(store, error);
    return transaction &&
           store_exec(store, error, "UPDATE slack_events SET state = ?, verdict = ?, payload = ? WHERE id = ?",
                      sql_text(states[payload ? EVENT_ACCEPTED : EVENT_DONE]), sql_text(verdicts[verdict]),
                      sql_json(payload), sql_int(event->id)) &&
           store_exec(store, error,
                      "UPDATE slack_events SET state = 'new', verdict = NULL"
                      " WHERE address = ? AND ts > ? AND verdict = 'aside' AND payload IS NOT NULL",
                      sql_text(event->address), sql_text(event->ts)) &&
           store_commit(transaction, error);
}

bool slack_events_finish(Store *store, int64_t id, Verdict verdict, GError **error)
{
    DEFER_FLUSH();
    return store_exec(store, error,
                      "UPDATE slack_events SET state = 'done', verdict = ?1, payload = iif(?1 = 'aside', payload, NULL)"
                      " WHERE id = ?2",
                      sql_text(verdicts[verdict]), sql_int(id));
}

bool slack_events_prune(Store *store, int64_t before_ms, GError **error)
{
    return store_exec(store, error,
                      "DELETE FROM slack_events WHERE address IN (SELECT address FROM slack_events"
                      "  WHERE payload IS NOT NULL AND state = 'done' AND received_ms < ?1)"
                      " AND received_ms < ?1 AND NOT EXISTS (SELECT 1 FROM slack_events AS other WHERE other.address ="
                      "  slack_events.address AND ifnull(other.verdict, '') NOT IN ('aside', 'app'))",
                      sql_int(before_ms)) &&
           store_exec(store, error,
                      "UPDATE slack_events SET payload = NULL"
                      " WHERE payload IS NOT NULL AND state = 'done' AND received_ms < ?",
                      sql_int(before_ms)) &&
           store_exec(store, error,
                      "DELETE FROM slack_restored_requests AS request WHERE EXISTS (SELECT 1 FROM slack_events"
                      " WHERE address = request.address AND ts = request.ts AND state = 'done')");
}

SlackThreadState *slack_events_thread_state(Store *store, const char *address, const char *ts, GError **error)
{
    SlackThreadState *state = NULL;
    /* Someone's `status`, and what was said before Thimble joined, name the partner only if nothing else does. */
    bool read =
        store_one(store, &thread_state_row, &state, error,
                  "SELECT EXISTS (SELECT 1 FROM slack_events WHERE address = ?1 AND ts < ?2"
                  "               AND verdict IN ('words', 'command', 'instant', 'stop', 'dropped'))"
                  "  OR EXISTS (SELECT 1 FROM threads WHERE surface = 'slack' AND address = ?1"
                  "             AND (opening_address NOT NULL OR requester NOT GLOB 'slack:*')) AS joined,"
                  " (SELECT iif(verdict IN ('aside', 'refused'), NULL, user) FROM slack_events"
                  "  WHERE address = ?1 AND ts < ?2 AND verdict != 'app'"
                  "  ORDER BY verdict IN ('instant', 'stop') OR ts < (SELECT min(ts) FROM slack_events"
                  "   WHERE address = ?1 AND verdict NOT IN ('aside', 'app')), ts DESC, id DESC LIMIT 1) AS partner,"
                  " EXISTS (SELECT 1 FROM slack_restored_requests WHERE address = ?1 AND ts = ?2) AS restored_request",
                  sql_text(address), sql_text(ts));
    return read ? state : NULL;
}

bool slack_events_last_requester(Store *store, const char *address, char **user, GError **error)
{
    return store_text(store, user, error,
                      "SELECT iif(verdict IN ('words', 'command'), user, NULL) AS value FROM slack_events"
                      " WHERE address = ? ORDER BY ts DESC LIMIT 1",
                      sql_text(address));
}

GPtrArray *slack_events_since_request(Store *store, const char *address, const char *ts, GError **error)
{
    return store_all(store, &event_row, error,
                     "SELECT " EVENT_COLUMNS ", NULL AS payload FROM slack_events WHERE address = ?1 AND ts < ?2"
                     " AND ts >= (SELECT ifnull(max(ts), '') FROM slack_events"
                     "            WHERE address = ?1 AND ts < ?2 AND verdict = 'words') ORDER BY ts",
                     sql_text(address), sql_text(ts));
}

bool slack_events_clicked_before(Store *store, const SlackEventRow *click, int64_t span_ms, bool *clicked,
                                 GError **error)
{
    return store_exists(store, clicked, error,
                        "SELECT 1 FROM slack_events WHERE address = ? AND user = ? AND id < ? AND received_ms > ?",
                        sql_text(click->address), sql_text(click->user), sql_int(click->id),
                        sql_int(click->received_ms - span_ms));
}

GArray *slack_events_quota_times(Store *store, const char *user, Quota quota, const char *from_ts, const char *to_ts,
                                 GError **error)
{
    return store_ints(store, error,
                      "SELECT CAST(ts * 1000 AS INTEGER) AS value FROM slack_events"
                      " WHERE user = ? AND quota = ? AND ts BETWEEN ? AND ? ORDER BY ts",
                      sql_text(user), sql_text(quotas[quota]), sql_text(from_ts), sql_text(to_ts));
}

bool slack_events_use_quota(Store *store, int64_t id, Quota quota, GError **error)
{
    return store_exec(store, error, "UPDATE slack_events SET quota = ? WHERE id = ?", sql_text(quotas[quota]),
                      sql_int(id));
}

bool slack_events_drop_over_quota(Store *store, int64_t id, Verdict verdict, const char *address, GError **error)
{
    return store_exec(store, error,
                      "UPDATE slack_events SET state = 'done', verdict = ?, payload = NULL, notice_address = ?"
                      " WHERE id = ?",
                      sql_text(verdicts[verdict]), sql_text(address), sql_int(id));
}

GStrv slack_events_users_owed_notice(Store *store, GError **error)
{
    return store_texts(store, error, "SELECT DISTINCT user AS value FROM slack_events WHERE notice_address NOTNULL");
}

bool slack_events_owed_notice(Store *store, const char *user, OwedNotice **notice, GError **error)
{
    return store_one(store, &notice_row, notice, error,
                     "SELECT first.notice_address AS address, first.ts, first.received_ms, first.id AS first_id,"
                     " max(same.id) AS last_id, count(*) AS count"
                     " FROM (SELECT * FROM slack_events WHERE user = ?1 AND notice_address NOTNULL"
                     "       ORDER BY id LIMIT 1) AS first"
                     " JOIN slack_events AS same ON same.user = ?1 AND same.notice_address = first.notice_address"
                     " GROUP BY first.id",
                     sql_text(user));
}

bool slack_events_notice_given(Store *store, const char *user, const char *address, int64_t last_id, GError **error)
{
    return store_exec(store, error,
                      "UPDATE slack_events SET notice_address = NULL WHERE user = ? AND notice_address = ? AND id <= ?",
                      sql_text(user), sql_text(address), sql_int(last_id));
}

bool slack_events_app_was_told(Store *store, const SlackEventRow *event, int per_hour, bool *told, GError **error)
{
    /* The range of ids only keeps the second search short. */
    return store_exists(
        store, told, error,
        "WITH earlier AS NOT MATERIALIZED (SELECT * FROM slack_events"
        "  WHERE user = '' AND key GLOB '*:mention' AND id < ?1)"
        " SELECT 1 WHERE EXISTS (SELECT 1 FROM earlier WHERE address = ?2)"
        " OR (SELECT count(DISTINCT address) FROM earlier WHERE id > ?1 - 5000 AND received_ms > ?3) >= ?4",
        sql_int(event->id), sql_text(event->address), sql_int(event->received_ms - 3600 * 1000), sql_int(per_hour));
}
