/* Telling the model and the thread which hosts the gateway refused. */
#pragma once
#include "bot/conversation/turn.h"

void blocked_report(ToolCall *call);
