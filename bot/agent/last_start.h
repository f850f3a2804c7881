/* A crash counts against every turn that was running, and most of them are innocent. So a turn's last start is kept
 * apart from the other turns under suspicion: each of them first gets some seconds in which to crash without it. */
#pragma once
#include "bot/conversation/turn.h"

typedef struct LastStarts LastStarts;

LastStarts *last_starts_new(Store *store);
void last_starts_free(LastStarts *starts);

/* For the start of the service, before any turn runs. */
G_GNUC_WARN_UNUSED_RESULT
bool last_starts_survey(LastStarts *starts, GError **error);

/* Waits until the turn may take its last start. Fails only if the store does, or if the turn's wait ends. */
G_GNUC_WARN_UNUSED_RESULT
bool last_start_await(LastStarts *starts, Turn *turn, GError **error);
