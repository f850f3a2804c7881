#include "bot/store/slack_revisions.h"

#include "bot/store/sql.h"

ROW_TYPE(revision_row, SlackRevision, COLUMN(SlackRevision, id), COLUMN(SlackRevision, address),
         COLUMN(SlackRevision, ts), NULLABLE(SlackRevision, before), NULLABLE(SlackRevision, after));

bool slack_revisions_find_thread(Store *store, const char *channel, const char *ts, const char *root, char **address,
                                 GError **error)
{
    return store_text(store, address, error,
                      "SELECT address AS value FROM slack_events"
                      " WHERE key IN (?1 || ':' || ?2, ?1 || ':' || ?2 || ':mention')"
                      " UNION ALL SELECT address FROM slack_events WHERE address = ?1 || ':' || ?3 LIMIT 1",
                      sql_text(channel), sql_text(ts), sql_text(root));
}

GStrv slack_revisions_kept_messages(Store *store, const char *address, const char *before_ts, GError **error)
{
    /* A click or an automatic round is a message too, but none of Slack's. */
    return store_texts(store, error,
                       "WITH kept AS (SELECT key, context FROM messages"
                       " WHERE thread = (SELECT id FROM threads WHERE surface = 'slack' AND address = ?1)"
                       " AND created_ms > ifnull((SELECT 0 + value FROM facts WHERE name = 'upgraded_ms'), 0))"
                       " SELECT value FROM ("
                       "  SELECT key AS value FROM kept WHERE key IN (SELECT ts FROM slack_events WHERE address = ?1)"
                       "  UNION SELECT entry.value ->> 'key' FROM kept, json_each(kept.context) entry"
                       " ) WHERE value < ?2",
                       sql_text(address), sql_text(before_ts));
}

bool slack_revisions_add(Store *store, const SlackRevision *revision, const char *changed_ts, GError **error)
{
    return store_exec(store, error,
                      "INSERT INTO slack_revisions (address, ts, changed_ts, state, before, after)"
                      " SELECT ?1, ?2, ?3, 'new', ?4, ?5 WHERE NOT EXISTS"
                      " (SELECT 1 FROM slack_revisions WHERE address = ?1 AND ts = ?2 AND changed_ts >= ?3)",
                      sql_text(revision->address), sql_text(revision->ts), sql_text(changed_ts),
                      sql_json(revision->before), sql_json(revision->after));
}

bool slack_revisions_next(Store *store, const char *address, EventState state, SlackRevision **revision, GError **error)
{
    return store_one(store, &revision_row, revision, error,
                     "SELECT * FROM slack_revisions WHERE address = ? AND state = ? ORDER BY id LIMIT 1",
                     sql_text(address), sql_text(state == EVENT_NEW ? "new" : "accepted"));
}

GStrv slack_revisions_unfinished(Store *store, GError **error)
{
    return store_texts(store, error, "SELECT DISTINCT address AS value FROM slack_revisions WHERE state != 'done'");
}

#define ITS_EVENTS " WHERE address = ?1 AND ts = ?2 AND payload ->> 'text' NOT NULL"

bool slack_revisions_change_events(Store *store, const SlackRevision *revision, GError **error)
{
    if (!revision->after)
        return store_exec(store, error,
                          "UPDATE slack_events SET payload = NULL, state = 'done',"
                          " verdict = iif(state = 'accepted', 'dropped', 'aside')" ITS_EVENTS,
                          sql_text(revision->address), sql_text(revision->ts));
    return store_exec(store, error,
                      "UPDATE slack_events SET payload = json_set(payload, '$.text', ifnull(?3 ->> 'text', ''),"
                      " '$.files', json(ifnull(?3 -> 'files', '[]')))" ITS_EVENTS,
                      sql_text(revision->address), sql_text(revision->ts), sql_json(revision->after));
}

bool slack_revisions_accept(Store *store, const SlackRevision *revision, GError **error)
{
    DEFER_FLUSH();
    g_autoptr(Transaction) transaction = store_begin(store, error);
    return transaction && slack_revisions_change_events(store, revision, error) &&
           store_exec(store, error, "UPDATE slack_revisions SET state = 'accepted' WHERE id = ?",
                      sql_int(revision->id)) &&
           store_commit(transaction, error);
}

bool slack_revisions_finish(Store *store, int64_t id, GError **error)
{
    return store_exec(store, error,
                      "UPDATE slack_revisions SET state = 'done', before = NULL, after = NULL WHERE id = ?",
                      sql_int(id));
}

bool slack_revisions_prune(Store *store, GError **error)
{
    return store_exec(store, error,
                      "DELETE FROM slack_revisions WHERE state = 'done'"
                      " AND NOT EXISTS (SELECT 1 FROM slack_events WHERE address = slack_revisions.address)");
}
