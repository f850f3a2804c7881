/* Polls open pull requests, starts their automatic fixes and answers on them, and frees the workspace once they end. */
#pragma once
#include "bot/triggers/triggers.h"

typedef struct PullPoller PullPoller;

/* Free it only once nothing can post or change the rules any more. */
PullPoller *pull_poller_new(Triggers *triggers);
G_GNUC_WARN_UNUSED_RESULT
bool pull_poller_start(PullPoller *poller, GError **error);
void pull_poller_stop(PullPoller *poller);
void pull_poller_free(PullPoller *poller);
