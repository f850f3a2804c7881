/* Telling the model and the thread which hosts the gateway refused. */
#pragma once
#include "bot/conversation/turn.h"
#include "bot/tools/tool.h"

void blocked_report(ToolCall *call);
