/* How a tool gets a sandbox that is awake and has the thread's attachments and skills. */
#pragma once
#include "bot/repos/repos.h"
#include "bot/tools/tool.h"

/* The coding workspace, with the call's repository checked out. */
Checkout *enter_checkout(ToolCall *call, GError **error);
/* The same with checkout_enter_to_check. */
Checkout *enter_checkout_to_check(ToolCall *call, GError **error);

/* The scratch sandbox. The result is scratch_wake's. */
WorkspaceRef *enter_scratch(ToolCall *call, GError **error);
