#include "bot/agent/early_start.h"

#include "base/task.h"
#include "bot/agent/state.h"
#include "bot/config/settings.h"
#include "bot/policy/authorize.h"
#include "bot/repos/coding.h"
#include "bot/repos/repos.h"
#include "bot/store/store.h"

enum { TIMEOUT_S = 120 };

struct EarlyStart {
    Agent *agent;
    Turn turn; /* a copy with a wait of its own */
    Task *task;
};

static void start(void *data)
{
    Agent *agent = ((EarlyStart *)data)->agent;
    Turn *turn = &((EarlyStart *)data)->turn;
    Context context = turn_context(turn);
    if (!coding_preview(agent->repos, &context, NULL))
        return;
    /* A thread that has got this far without a workspace is only talking, and should not use up a spare each time. */
    json_auto_t *earlier = store_row(agent->store, NULL, "SELECT 1 FROM turns WHERE thread = ? AND id < ? LIMIT 1",
                                     sql_int(turn->thread->id), sql_int(turn->id));
    checkout_anticipate(agent->repos, &context, json_is_null(earlier));
}

EarlyStart *early_start_begin(Agent *agent, const Turn *turn)
{
    if (!turn->thread->coding || !setting_switch(agent->config, SETTING_early_start))
        return NULL;
    EarlyStart *early = g_new(EarlyStart, 1);
    early->agent = agent;
    early->turn = *turn;
    early->turn.plan = NULL;
    early->turn.wait = wait_seconds(TIMEOUT_S, cancel_new());
    early->task = task_start(start, early, NULL);
    return early;
}

void early_start_end(Agent *agent, EarlyStart *early)
{
    if (!early)
        return;
    cancel_trigger(early->turn.wait.cancel, NULL);
    task_join(early->task);
    workspace_undo_early(agent->workspaces, &early->turn.thread->workspace);
    cancel_unref(early->turn.wait.cancel);
    g_free(early);
}
