/* Running code in the standard tier: the scratch sandbox's forms of the tools. */
#pragma once
#include "bot/tools/tool.h"
#include "bot/workspaces/file_reader.h"

/* After a run: fails, naming scratch_disk_mb, if the call failed for want of space. Otherwise a full folder is a
 * notice. */
bool scratch_check_space(ToolCall *call, const WorkspaceRef *scratch, GError **error);

/* Runs no code and starts no sandbox: without one, only attachments can be read. A relative path starts at
 * WORKSPACE_ROOT. */
FileReader *scratch_open_file(ToolCall *call, const char *path, size_t limit, GError **error);

bool scratch_bash(ToolCall *call, GError **error);
bool scratch_post_file(ToolCall *call, GError **error);
