#include "bot/workspaces/activity.h"

#include "base/json.h"
#include "bot/workspaces/internal.h"

bool workspace_is_awake(Workspaces *workspaces, const WorkspaceRef *workspace)
{
    return slots_find(workspaces->slots, workspace->id).placed;
}

void guest_activity_free(GuestActivity *activity)
{
    g_ptr_array_unref(activity->jobs);
    g_free(activity->output);
    g_free(activity);
}

GuestActivity *guest_activity(Workspaces *workspaces, const WorkspaceRef *workspace, Wait wait, GError **error)
{
    json_auto_t *reply = workspace_call(workspaces, workspace, "guest.activity", NULL, NULL, NULL, wait, error);
    GPtrArray *jobs = reply ? guest_jobs_parse(reply, error) : NULL;
    if (!jobs)
        return NULL;
    GuestActivity *activity = g_new(GuestActivity, 1);
    *activity = (GuestActivity){jobs, g_strdup(json_get_text(reply, "output", NULL))};
    return activity;
}

GuestJob *guest_job_stop_unread(Workspaces *workspaces, const WorkspaceRef *workspace, int64_t job, Wait wait,
                                GError **error)
{
    json_auto_t *args = json_pack("{s:I, s:b, s:b}", "job", (json_int_t)job, "stop", true, "peek", true);
    json_auto_t *report =
        workspace_call(workspaces, workspace, "guest.job", args, NULL, NULL, wait_within(wait, HOST_QUICK_S), error);
    return report ? guest_job_parse(report, REPORT_JOB, error) : NULL;
}
