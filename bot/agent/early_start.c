#include "bot/agent/early_start.h"

#include "base/task.h"
#include "bot/config/settings.h"
#include "bot/repos/coding.h"
#include "bot/repos/repos.h"

enum { TIMEOUT_S = 120 };

struct EarlyStart {
    Tools *tools;
    Turn turn; /* a copy with a wait of its own */
    Task *task;
};

static void start(void *data)
{
    Tools *tools = ((EarlyStart *)data)->tools;
    Turn *turn = &((EarlyStart *)data)->turn;
    Context context = turn_context(turn);
    if (!coding_preview(tools->repos, &context, NULL))
        return;
    /* A thread that has got this far without a workspace is only talking, and should not use up a spare each time. */
    bool has_earlier = false;
    if (!turn_has_earlier(tools->store, turn->thread->id, turn->id, &has_earlier, NULL))
        return;
    checkout_anticipate(tools->repos, &context, !has_earlier);
}

EarlyStart *early_start_begin(Tools *tools, const Turn *turn)
{
    if (!turn->thread->coding || !setting_switch(tools->config, SETTING_early_start))
        return NULL;
    EarlyStart *early = g_new(EarlyStart, 1);
    early->tools = tools;
    early->turn = *turn;
    early->turn.plan = NULL;
    early->turn.wait = wait_seconds(TIMEOUT_S, cancel_new());
    early->task = task_start(start, early, NULL);
    return early;
}

void early_start_end(EarlyStart *early)
{
    if (!early)
        return;
    cancel_trigger(early->turn.wait.cancel, NULL);
    task_join(early->task);
    workspace_undo_early(early->tools->workspaces, &early->turn.thread->workspace);
    cancel_unref(early->turn.wait.cancel);
    g_free(early);
}
