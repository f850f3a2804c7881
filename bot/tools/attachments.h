/* The files that people attach to a thread's messages, as its workspace sees them. */
#pragma once
#include "bot/repos/repos.h"
#include "bot/tools/tool.h"
#include "workspace/protocol/layout.h"

#define ATTACHMENTS_FOLDER WORKSPACE_ROOT "/attachments"

/* {ATTACHMENTS_FOLDER/NAME: the stored file's id} */
json_t *attachments_list(const ToolCall *call, GError **error);

/* Copies each one that the awake sandbox lacks to its place, and the thread's skills too. */
bool attachments_deliver(ToolCall *call, const WorkspaceRef *sandbox, GError **error);

/* checkout_enter, then attachments_deliver. */
Checkout *checkout_enter_with_attachments(ToolCall *call, GError **error);
