/* The model's tool loop. */
#pragma once
#include "bot/agent/agent.h"
#include "bot/conversation/turn.h"

/* Runs the turn, or goes on with it after a restart, and returns the answer as Markdown. The caller posts it, or the
 * error, and ends the turn; if the service dies before that, the next call returns the same answer. */
char *loop_run(Agent *agent, Turn *turn, GError **error);
