#include "bot/repos/screenshots/deleting.h"

#include "bot/repos/state.h"

enum { DELETE_S = 300 };

static double delete_workspace(void *data, const WorkItem *item)
{
    Repos *repos = data;
    g_autoptr(GError) error = NULL;
    g_autoptr(WorkspaceRef) workspace = workspace_ref_get(repos->store, work_item_id(item), &error);
    if (workspace)
        workspace_delete(repos->workspaces, workspace, wait_seconds(DELETE_S, item->cancel), &error);
    return !error || error_is(error, ERROR_NOT_FOUND) ? WORK_DONE : WORK_FAILED;
}

WorkQueue *deleting_new_queue(Repos *repos)
{
    return work_queue_new(&(WorkQueueOptions){.work = delete_workspace, .data = repos});
}

bool deleting_start(Repos *repos, GError **error)
{
    g_autoptr(GArray) leftovers = workspace_refs_owned_by(repos->store, OWNER_COMPARISON, error);
    for (guint i = 0; leftovers && i < leftovers->len; i++)
        work_queue_add(repos->deleting, WORK_KEY(g_array_index(leftovers, int64_t, i)));
    repos->has_service = true;
    return leftovers && work_queue_start(repos->deleting, error);
}

void deleting_add(Repos *repos, const WorkspaceRef *workspace)
{
    if (repos->has_service)
        work_queue_add(repos->deleting, WORK_KEY(workspace->id));
    else
        delete_workspace(repos, &(WorkItem){.key = WORK_KEY(workspace->id)});
}
