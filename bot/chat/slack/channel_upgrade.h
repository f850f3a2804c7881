/* The upgrade from format 13 names every channel in which the default agent has worked, since it cannot ask Slack. */
#pragma once
#include "bot/chat/slack/people.h"
#include "bot/store/store.h"

/* Takes those that are not internal channels off the list again. Returns false if it should be tried again soon. A
 * channel that Slack will not describe stays, holding no grant, and is asked about in the next session. */
bool channel_upgrade_finish(Store *store, SlackApi *api, People *people);
