/* One turn, from its stored row to its stored end. */
#pragma once
#include "bot/agent/agent.h"
#include "bot/conversation/turn.h"

/* The thread's unfinished turn, else a new one for its oldest waiting message, else JSON null. */
json_t *runner_next_turn(Agent *agent, int64_t thread, GError **error);

/* Runs it, posts how it ended and closes it. If this fails the turn is still open, and may be run again. */
bool runner_run(Agent *agent, Thread *thread, const json_t *row, Cancel *cancel, GError **error);
