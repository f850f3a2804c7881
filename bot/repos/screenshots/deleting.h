/* Deleting comparisons' workspaces. That takes seconds, which only a process that is about to end must wait for. */
#pragma once
#include "base/work_queue.h"
#include "bot/repos/repos.h"

WorkQueue *deleting_new_queue(Repos *repos);

/* Takes up those that a crash has left. */
G_GNUC_WARN_UNUSED_RESULT
bool deleting_start(Repos *repos, GError **error);

void deleting_add(Repos *repos, const WorkspaceRef *workspace);
