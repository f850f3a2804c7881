/* The files that people attach to a thread's messages, as its workspace sees them. */
#pragma once
#include "bot/repos/repos.h"
#include "workspace/protocol/layout.h"

#define ATTACHMENTS_FOLDER WORKSPACE_ROOT "/attachments"

/* Copies each one that the awake workspace lacks to ATTACHMENTS_FOLDER/NAME. */
bool attachments_deliver(ToolCall *call, GError **error);

/* checkout_enter, then attachments_deliver. */
Checkout *checkout_enter_with_attachments(ToolCall *call, GError **error);

/* The schema of the argument that it reads, for a tool's "properties". */
#define REPO_PARAMETER \
    "\"repo\": {\"type\": \"string\", \"description\": \"OWNER/NAME, if not the repository opened last.\"}"
