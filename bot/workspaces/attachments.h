/* The files that people attach to a thread's messages, as its sandboxes see them. */
#pragma once
#include "bot/conversation/context.h"
#include "bot/workspaces/workspaces.h"
#include "workspace/protocol/layout.h"

#define ATTACHMENTS_FOLDER WORKSPACE_ROOT "/attachments"

/* {ATTACHMENTS_FOLDER/NAME: the stored file's id} */
json_t *attachments_list(Store *store, int64_t thread, GError **error);

/* Copies in each one that the awake sandbox lacks. One that cannot be copied becomes a notice. */
G_GNUC_WARN_UNUSED_RESULT
bool attachments_deliver(Store *store, Workspaces *workspaces, Context *context, const WorkspaceRef *sandbox,
                         GError **error);

/* Removes the copies of deleted messages' files from the thread's disk, if that can be done now. Otherwise the next
 * delivery does. */
void attachments_withdraw(Store *store, Workspaces *workspaces, const WorkspaceRef *workspace, Wait wait);
