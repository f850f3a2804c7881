/* What a restore would forget of the conversations under way, because the backup is older than they are. */
#pragma once
#include "bot/chat/slack/event.h"
#include "bot/store/store.h"

/* Events for the restored store, made from the one at `path`, which is only read. Messages sent from `began_ms` on
 * will be fetched again; a thread that is owed an answer to anything else gets a notice. */
json_t *forgotten_find(const char *path, int64_t began_ms, Wait wait, GError **error);

/* Stores them, but no notice for a thread that this store's own unfinished turn will tell. Counts the notices. */
bool forgotten_add(Store *store, const json_t *events, int *notices, GError **error);

/* The only stage of a notice. */
bool forgotten_tell(const Event *event, GError **error);
