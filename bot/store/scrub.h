/* Removing what an earlier version stored in clear. */
#pragma once
#include "bot/store/store.h"

/* Replaces the value in the history, and in the summaries of the rules' versions. */
G_GNUC_WARN_UNUSED_RESULT bool scrub_history(Store *store, const char *value, const char *marker, GError **error);

/* Writes the store afresh and empties its log, so that nothing deleted stays in either file. Not in a transaction. */
G_GNUC_WARN_UNUSED_RESULT bool scrub_files(Store *store, GError **error);
