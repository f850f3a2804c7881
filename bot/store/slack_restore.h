/* What a restore does to Slack's tables. The backup is older than the conversations that are under way. */
#pragma once
#include "base/wait.h"
#include "bot/store/store.h"

/* What the restored store must learn from the one at `path`, which is only read. Messages sent from `began_ms` on
 * will be fetched again; a thread that is owed an answer to anything else gets a notice. */
json_t *slack_restore_read_replaced(const char *path, int64_t began_ms, Wait wait, GError **error);

/* Drops the backup's unfinished events, with a notice for each thread that sent a request among them, and stores
 * `replaced`, which may be NULL. Undelivered posts count as tried, so that Slack is searched before they are sent.
 * Call it once the backup's waiting messages have turns: a thread with an unfinished turn is told by that turn. */
bool slack_restore_settle(Store *store, int64_t began_ms, const json_t *replaced, int *notices, GError **error);

/* New turns and posts get ids above this one. */
G_GNUC_WARN_UNUSED_RESULT bool slack_restore_skip_ids(Store *store, int64_t id, GError **error);
