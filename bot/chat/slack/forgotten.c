#include "bot/chat/slack/forgotten.h"

#include <string.h>

#include "base/error.h"
#include "base/json.h"
#include "bot/store/snapshot.h"

#define IS_REQUEST "verdict IN ('words', 'command')"
#define IS_IN(threads) \
    "address IN (SELECT address FROM threads WHERE surface = '" SLACK_SURFACE "' AND id IN (" threads "))"
#define RUNNING "SELECT thread FROM turns WHERE outcome IS NULL"
#define UNDELIVERED "SELECT thread FROM posts WHERE surface = '" SLACK_SURFACE "' AND delivered_ms IS NULL"
/* A click cannot be fetched again. */
#define WAITING \
    "SELECT thread FROM messages WHERE state = 'waiting'" \
    " AND (key < ?1 OR key IN (SELECT ts FROM slack_events WHERE verdict = 'click'))"
#define UNJUDGED \
    "state = 'new' AND (payload ->> 'mention' OR payload ->> 'direct' OR payload ->> 'forgotten'" \
    " OR address IN (SELECT address FROM slack_events WHERE " IS_REQUEST "))"

/* Each of these gives an event's key, address, ts, user and verdict. */
#define NOTICES \
    "SELECT 'forgotten:' || address || ?1, address, max(ts), user, NULL FROM slack_events WHERE ts < ?1" \
    " AND (state = 'accepted' OR " UNJUDGED " OR " IS_REQUEST \
    " AND " IS_IN(RUNNING " UNION " UNDELIVERED " UNION " WAITING) ") GROUP BY address"
#define ALREADY_ANSWERED \
    "SELECT key, address, ts, user, verdict FROM slack_events WHERE ts >= ?1 AND verdict = 'instant'"
/* A reply without a mention is for Thimble only if its author spoke last. One microsecond earlier, they have. */
#define TURNS_TO_SPEAK \
    "SELECT 'before:' || key, address, printf('%d.%06d', us / 1000000, us % 1000000), user, 'dropped'" \
    " FROM (SELECT *, replace(ts, '.', '') - 1 AS us FROM slack_events WHERE ts >= ?1 AND " IS_REQUEST ")"

json_t *forgotten_find(const char *path, int64_t began_ms, Wait wait, GError **error)
{
    g_autofree char *began = slack_ts_at(began_ms);
    g_autofree char *events =
        store_peek(path,
                   "WITH found (key, address, ts, user, verdict) AS (" NOTICES " UNION ALL " ALREADY_ANSWERED
                   " UNION ALL " TURNS_TO_SPEAK ")"
                   " SELECT json_group_array(json_array(key, address, ts, user, verdict)) FROM found",
                   began, wait, error);
    return events ? json_parse_own(events, strlen(events), error) : NULL;
}

bool forgotten_add(Store *store, const json_t *events, int *notices, GError **error)
{
    json_auto_t *added = store_rows(
        store, error,
        "WITH found (key, address, ts, user, verdict) AS"
        " (SELECT value ->> 0, value ->> 1, value ->> 2, value ->> 3, value ->> 4 FROM json_each(?))"
        " INSERT OR IGNORE INTO slack_events (key, address, ts, user, verdict, state, payload, received_ms)"
        " SELECT *, iif(verdict IS NULL, 'new', 'done'), iif(verdict IS NULL, '{\"forgotten\": true}', NULL), ?"
        " FROM found WHERE verdict IS NOT NULL OR NOT " IS_IN(RUNNING) " RETURNING state = 'new' AS is_notice",
        sql_json(events), sql_int(now_ms()));
    *notices = 0;
    for (size_t i = 0; i < json_array_size(added); i++)
        *notices += (int)json_get_int(json_array_get(added, i), "is_notice", 0);
    return added != NULL;
}

bool forgotten_tell(const Event *event, GError **error)
{
    g_autoptr(GError) reason = NULL;
    fail(&reason, ERROR_CONFLICT,
         "Thimble was restored from a backup before it had answered here, and no longer knows of the request. Some of "
         "the work may have been done" NEXT_STEP "If it is still needed, ask again.");
    return event_refuse(event, event->address, "restore", reason, error) && event_finish(event, "dropped", error);
}
