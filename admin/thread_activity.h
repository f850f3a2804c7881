/* What runs in a thread's sandbox just now: the command that a step waits for, and background jobs. */
#pragma once
#include "bot/app/bot.h"

/* These change with no announcement. Returns how soon a follower should look again, or 0 if nothing can be running. */
int activity_interval_s(Bot *bot, const Thread *thread);

/* Adds "jobs" to the thread's view, and to its running step the "output" so far. A sandbox that is slow to answer only
 * leaves them empty. */
void activity_describe(Bot *bot, const Thread *thread, json_t *view, Wait wait);

/* Also tells the history and the model. */
G_GNUC_WARN_UNUSED_RESULT
bool activity_stop_job(Bot *bot, const Thread *thread, int64_t job, const char *actor, Wait wait, GError **error);
