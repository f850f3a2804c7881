/* Scratch sandboxes: in memory, with no network, no repository and nothing of the installation. A thread has at most
 * one, apart from its workspace. */
#pragma once
#include "bot/conversation/context.h"
#include "bot/workspaces/workspaces.h"

/* Starts the thread's scratch sandbox unless it is running, and keeps it until the turn ends. The result names
 * that sandbox, for the guest_* functions. */
WorkspaceRef *scratch_wake(Workspaces *workspaces, Context *context, GError **error);

bool scratch_is_running(Workspaces *workspaces, const WorkspaceRef *workspace);
