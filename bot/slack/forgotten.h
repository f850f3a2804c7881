/* Requests that a restore leaves unanswered, because the backup is older than they are. Their threads are told. */
#pragma once
#include "bot/slack/event.h"
#include "bot/store/store.h"

/* The threads that the store at `path` still owes an answer to something sent before then. It changes nothing. */
json_t *forgotten_find(const char *path, int64_t before_ms, Wait wait, GError **error);

/* Stores an event for each, unless this store has something to say there anyway. Returns a row for each event. */
json_t *forgotten_add(Store *store, const json_t *found, GError **error);

/* The only stage of such an event. */
bool forgotten_tell(const Event *event, GError **error);
