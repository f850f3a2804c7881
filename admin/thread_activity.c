#include "admin/thread_activity.h"

#include <inttypes.h>

#include "base/error.h"
#include "base/json.h"
#include "bot/agent/agent.h"
#include "bot/store/history.h"
#include "bot/store/messages.h"
#include "bot/workspaces/activity.h"
#include "bot/workspaces/scratch.h"

enum { WORKING_INTERVAL_S = 1, IDLE_INTERVAL_S = 5, ANSWER_S = 3 };

int activity_interval_s(Bot *bot, const Thread *thread)
{
    if (agent_is_busy(bot->agent, thread->id))
        return WORKING_INTERVAL_S;
    return workspace_is_awake(bot->workspaces, &thread->workspace) ? IDLE_INTERVAL_S : 0;
}

static json_t *describe_job(const GuestJob *job)
{
    json_t *ports = json_array();
    for (guint i = 0; i < job->ports->len; i++)
        json_array_append_new(ports, json_integer(g_array_index(job->ports, int, i)));
    return json_pack("{s:I, s:s, s:o}", "job", (json_int_t)job->number, "title", job->title, "ports", ports);
}

/* A turn's calls that run code come one at a time, so that is the newest step. */
static void add_activity(Bot *bot, const WorkspaceRef *sandbox, json_t *view, Wait wait)
{
    g_autoptr(GuestActivity) activity = guest_activity(bot->workspaces, sandbox, wait_within(wait, ANSWER_S), NULL);
    if (!activity)
        return;
    json_t *step = json_array_get(json_object_get(view, "steps"), 0);
    if (activity->output && json_is_null(json_object_get(step, "result")))
        json_object_set_new(step, "output", json_text(activity->output));
    for (guint i = 0; sandbox->sandbox == SANDBOX_OWN && i < activity->jobs->len; i++) {
        const GuestJob *job = activity->jobs->pdata[i];
        if (job->running)
            json_array_append_new(json_object_get(view, "jobs"), describe_job(job));
    }
}

void activity_describe(Bot *bot, const Thread *thread, json_t *view, Wait wait)
{
    json_object_set_new(view, "jobs", json_array());
    WorkspaceRef scratch = thread->workspace;
    scratch.sandbox = SANDBOX_SCRATCH;
    if (workspace_is_awake(bot->workspaces, &thread->workspace))
        add_activity(bot, &thread->workspace, view, wait);
    if (scratch_is_running(bot->workspaces, &thread->workspace))
        add_activity(bot, &scratch, view, wait);
}

bool activity_stop_job(Bot *bot, const Thread *thread, int64_t job, const char *actor, Wait wait, GError **error)
{
    if (!workspace_is_awake(bot->workspaces, &thread->workspace))
        return fail(error, ERROR_NOT_FOUND, "the thread has no jobs" NEXT_STEP "Jobs end when the workspace sleeps.");
    g_autoptr(GuestJob) stopped = guest_job_stop_unread(bot->workspaces, &thread->workspace, job, wait, error);
    if (!stopped)
        return false;
    history_record(bot->store, &(HistoryEntry){thread->id, actor, "job.stop", .subject = stopped->title});
    conversations_changed(bot->conversations);
    g_autofree char *note = g_strdup_printf("A person stopped background job %" PRId64 " on the admin page.", job);
    return message_add_note(bot->store, thread->id, note, error);
}
