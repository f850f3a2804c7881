/* The two forms of open_repo. */
#pragma once
#include "bot/tools/tool.h"

bool open_repo_in_workspace(ToolCall *call, GError **error);
bool open_repo_without_workspace(ToolCall *call, GError **error);
