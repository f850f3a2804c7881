/* Running code in the standard tier: the scratch sandbox's forms of the tools. */
#pragma once
#include "bot/tools/tool.h"
#include "bot/workspaces/guest.h"

/* Wakes the scratch sandbox and delivers the thread's attachments and skills. The result is scratch_wake's. */
WorkspaceRef *scratch_enter(ToolCall *call, GError **error);

/* guest_run under scratch_run_s, which a time-out names. */
bool scratch_run(ToolCall *call, const WorkspaceRef *scratch, Command command, CommandResult *result, GError **error);

/* After a run: fails, naming scratch_disk_mb, if the call failed for want of space. Else only remarks on a full folder.
 */
bool scratch_check_space(ToolCall *call, const WorkspaceRef *scratch, GError **error);

/* Runs no code and starts no sandbox: without one, only attachments can be read. A relative path starts at
 * WORKSPACE_ROOT. */
GBytes *scratch_read_file(ToolCall *call, const char *path, size_t limit, GError **error);

bool scratch_bash(ToolCall *call, GError **error);
bool scratch_post_file(ToolCall *call, GError **error);
