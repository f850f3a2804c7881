/* One turn, from its stored row to its stored end. */
#pragma once
#include "bot/agent/agent.h"
#include "bot/store/turns.h"

/* Runs the turn, posts how it ended and closes it; or leaves it open, if the service is going down. `first` is
 * EVENT_OPENED or EVENT_RESUMED. Fails, having done nothing, if the turn's thread or message cannot be read. */
G_GNUC_WARN_UNUSED_RESULT
bool runner_run(Agent *agent, const TurnRow *row, TurnEvent first, Cancel *cancel, GError **error);
