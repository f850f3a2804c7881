#include "bot/agent/early_start.h"

#include "base/task.h"
#include "bot/config/access.h"
#include "bot/config/settings.h"
#include "bot/repos/repos.h"
#include "bot/store/store.h"
#include "bot/tools/coding.h"

enum { TIMEOUT_S = 120 };

struct EarlyStart {
    Turn turn; /* a copy with a wait of its own */
    Task *task;
};

static void start(void *data)
{
    Turn *turn = &((EarlyStart *)data)->turn;
    Bot *bot = turn->bot;
    if (!access_check_unpaused(bot, turn->thread->agent, NULL) || !coding_preview(turn, NULL))
        return;
    /* A thread that has got this far without a workspace is only talking, and should not use up a spare each time. */
    json_auto_t *earlier = store_row(bot->store, NULL, "SELECT 1 FROM turns WHERE thread = ? AND id < ? LIMIT 1",
                                     sql_int(turn->thread->id), sql_int(turn->id));
    checkout_anticipate(&(ToolCall){.turn = turn, .bot = bot, .thread = turn->thread, .wait = turn->wait},
                        json_is_null(earlier));
}

EarlyStart *early_start_begin(const Turn *turn)
{
    if (!turn->thread->coding || !setting_switch(turn->bot, SETTING_early_start))
        return NULL;
    EarlyStart *early = g_new(EarlyStart, 1);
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
    workspace_undo_early(early->turn.bot, early->turn.thread);
    cancel_unref(early->turn.wait.cancel);
    g_free(early);
}
