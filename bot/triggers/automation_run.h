/* What the runs of schedules and of alerts have in common. */
#pragma once
#include "bot/config/automations.h"
#include "bot/triggers/triggers.h"

/* Whether a run may start: the rules and the budget allow it, the agent's grants hold in its channel as that is now,
 * and its repositories exist. What Slack or the forge cannot say just now is left for the run's turn to ask again. */
G_GNUC_WARN_UNUSED_RESULT
bool automation_admit(Triggers *triggers, const Automation *automation, Cancel *cancel, GError **error);

/* Makes the run's thread at a Slack address, in the automation's name and scope, or finds the thread that is there.
 * Its first post is `headline`, then what the run may do. */
Thread *automation_open(Triggers *triggers, const Automation *automation, const char *address, const char *link,
                        const char *title, const char *headline, GError **error);

/* Gives that thread its one request. Doing so again does nothing. `context` is as in Incoming. */
G_GNUC_WARN_UNUSED_RESULT
bool automation_submit(Triggers *triggers, const Automation *automation, const Thread *thread, const char *request,
                       const json_t *context, GError **error);

/* A row of the history under the automation's name, whose action is "schedule." or "alert." and the verb. */
void automation_record(Store *store, const Automation *automation, const char *verb, int64_t thread,
                       const GError *refusal);
