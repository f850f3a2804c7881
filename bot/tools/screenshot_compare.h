/* The compare tool: the base commit and the working tree, side by side. */
#pragma once
#include "bot/conversation/turn.h"
#include "bot/tools/tool.h"

bool screenshot_compare(ToolCall *call, GError **error);
