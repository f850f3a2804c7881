/* slack_messages_per_min. What is over the limit is dropped, and refused in its own thread. Both the count and the
 * refusals that are still owed are in the store. */
#pragma once
#include "bot/chat/slack/api.h"
#include "bot/store/slack_events.h"

typedef struct Quotas Quotas;

/* Takes up the refusals that the last run still owed. */
Quotas *quotas_start(Store *store, SlackApi *api, GError **error);
void quotas_stop(Quotas *quotas);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Quotas, quotas_stop)

/* Counts the event, once. If there is no room, it finishes the event with `if_over`, and the thread at `address` is
 * told later. It never calls Slack. */
G_GNUC_WARN_UNUSED_RESULT
bool quotas_admit(Quotas *quotas, const SlackEventRow *event, Quota quota, const char *address, Verdict if_over,
                  bool *admitted, GError **error);

/* Whether, with one more at `at_ms`, no minute holds more than `limit`. `times_ms` is in order, and may have later
 * times too: events are not counted in the order in which they were sent. */
bool quota_has_room(const int64_t *times_ms, size_t count, int64_t at_ms, size_t limit);
