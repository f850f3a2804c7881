/* Toolchains and system packages that a workspace's host fetches, once for all of its workspaces. */
#pragma once
#include "bot/workspaces/workspaces.h"
#include "workspace/protocol/toolchain_messages.h"

/* Asks the host of an awake workspace about an array of WantedToolchain, and returns as many answers, each of which
 * toolchain_answer_parse accepts. With `install` it waits until each has a name or a problem. An installation goes on
 * if the wait ends. */
json_t *workspace_use_toolchains(Workspaces *workspaces, const WorkspaceRef *workspace, json_t *wanted, bool install,
                                 Wait wait, GError **error);
