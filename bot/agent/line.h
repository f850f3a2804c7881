/* Turns that take it in turn to ask the model: so many at once, and the others in the order that they came. */
#pragma once
#include "bot/agent/agent.h"
#include "bot/conversation/turn.h"

struct Line *line_new(void);
void line_free(struct Line *line);

/* Waits for one of max_model_requests places, showing the turn's number in line. After a success, call line_leave. */
bool line_enter(Agent *agent, Turn *turn, GError **error);
void line_leave(Agent *agent, Turn *turn);
