/* The one check of the rules that every call passes, and the choice of tier that follows from it. */
#pragma once
#include "bot/tools/tool.h"

typedef enum { TIER_REFUSED, TIER_OWN, TIER_STANDARD } Tier;

/* TIER_OWN means the row's `run`, and TIER_STANDARD its `standard`. When a call falls back to the standard tier, the
 * model, the thread and the history are told why. */
Tier tool_admit(ToolCall *call, const Tool *tool, GError **error);
