/* Looking at a workspace from outside its turns. Nothing here wakes it or keeps it awake. */
#pragma once
#include "bot/workspaces/workspaces.h"

bool workspace_is_awake(Workspaces *workspaces, const WorkspaceRef *workspace);

typedef struct {
    GPtrArray *jobs; /* of GuestJob */
    char *output;    /* so far, of the running Command that `is_shown`; NULL if there is none */
} GuestActivity;

void guest_activity_free(GuestActivity *activity);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(GuestActivity, guest_activity_free)

GuestActivity *guest_activity(Workspaces *workspaces, const WorkspaceRef *workspace, Wait wait, GError **error);

/* As guest_job_stop, but the model can still read what the job printed. */
GuestJob *guest_job_stop_unread(Workspaces *workspaces, const WorkspaceRef *workspace, int64_t job, Wait wait,
                                GError **error);
