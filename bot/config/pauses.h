/* Who is paused: an object with a member for each such agent, schedule and alert, and PAUSE_ALL for all. It is stored
 * apart from the rules, so that no document and no earlier version can end a pause. */
#pragma once
#include "bot/config/rules.h"
#include "bot/store/store.h"

#define PAUSE_ALL "*"

json_t *pauses_read(Store *store, GError **error);
G_GNUC_WARN_UNUSED_RESULT bool pauses_write(Store *store, const json_t *pauses, GError **error);

/* Removes a document's "paused" members, and adds those that were true to `pauses` (optional). */
void pauses_take_from(json_t *document, json_t *pauses);

/* For rules that are not shared yet: sets their `paused` members. */
void pauses_mark(const json_t *pauses, Rules *rules);
