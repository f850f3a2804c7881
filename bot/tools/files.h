/* What list_files and git_diff share with search, in a workspace. */
#pragma once
#include "bot/tools/tool.h"

/* The call's arguments as thimble-browse takes them (workspace/guest/browse.h). */
char *files_browse_request(const ToolCall *call, const Checkout *checkout);

/* Runs one of that program's actions on the call's `path`. */
bool files_browse(ToolCall *call, const char *action, GError **error);
