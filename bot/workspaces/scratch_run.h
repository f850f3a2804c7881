/* Running code in a scratch sandbox, within its limits. */
#pragma once
#include "bot/workspaces/guest.h"

/* guest_run under scratch_run_s, which a time-out names. */
bool scratch_run(Workspaces *workspaces, Config *config, const WorkspaceRef *scratch, Command command,
                 CommandResult *result, Wait wait, GError **error);

/* The first of its writable folders that has no room left. NULL if there is none, or if it cannot be asked. */
char *scratch_find_full_folder(Workspaces *workspaces, const WorkspaceRef *scratch, Wait wait);
