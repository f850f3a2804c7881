/* What a poll finds: new reviews, and failed checks. */
#pragma once
#include "bot/triggers/pulls/rounds.h"

/* Begins at most one round. Reviews come first, since their fix makes the present commit's checks moot. */
bool feedback_collect(Triggers *triggers, Followed *pull, GError **error);
