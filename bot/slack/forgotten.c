#include "bot/slack/forgotten.h"

#include <string.h>

#include "base/error.h"
#include "base/json.h"
#include "bot/store/snapshot.h"

#define UNDER_WAY \
    "SELECT thread FROM turns WHERE outcome IS NULL" \
    " UNION SELECT thread FROM posts WHERE surface = '" SLACK_SURFACE "' AND delivered_ms IS NULL"
#define ADDRESSES_OF(threads) \
    "(SELECT address FROM threads WHERE surface = '" SLACK_SURFACE "' AND id IN (" threads "))"
#define WAITING "SELECT thread FROM messages WHERE state = 'waiting' AND CAST(key AS REAL) < CAST(?1 AS REAL)"

json_t *forgotten_find(const char *path, int64_t before_ms, Wait wait, GError **error)
{
    g_autofree char *before = slack_ts_at(before_ms);
    g_autofree char *found =
        store_peek(path,
                   "SELECT json_group_array(json_array(address, ts, user)) FROM ("
                   "SELECT address, max(ts) AS ts, user FROM slack_events WHERE ts < ?1 AND (state = 'accepted'"
                   " OR state = 'new' AND (payload ->> 'mention' OR payload ->> 'direct' OR payload ->> 'forgotten')"
                   " OR verdict IN ('words', 'command') AND address IN " ADDRESSES_OF(
                       UNDER_WAY " UNION " WAITING) ") GROUP BY address)",
                   before, wait, error);
    return found ? json_parse_own(found, strlen(found), error) : NULL;
}

json_t *forgotten_add(Store *store, const json_t *found, GError **error)
{
    return store_rows(store, error,
                      "INSERT OR IGNORE INTO slack_events (key, address, ts, user, payload, state, received_ms)"
                      " SELECT 'forgotten:' || value, value ->> 0, value ->> 1, value ->> 2,"
                      " '{\"forgotten\": true}', 'new', ? FROM json_each(?)"
                      " WHERE value ->> 0 NOT IN " ADDRESSES_OF(UNDER_WAY) " RETURNING address",
                      sql_int(now_ms()), sql_json(found));
}

bool forgotten_tell(const Event *event, GError **error)
{
    g_autoptr(GError) reason = NULL;
    fail(&reason, ERROR_CONFLICT,
         "Thimble was restored from a backup before it had answered here, and no longer knows of the request");
    fail_next_step(&reason, "If it is still needed, ask again.");
    return event_refuse(event, event->address, "restore", reason, error) && event_finish(event, "dropped", error);
}
