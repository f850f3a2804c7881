/* What a poll finds: new reviews, and failed checks. */
#pragma once
#include "bot/triggers/pulls/auto_fix.h"

/* Begins at most one automatic fix. Reviews come first, since their fix makes the present commit's checks moot. */
bool feedback_collect(Triggers *triggers, LockedPull *pull, GError **error);
