/* Tells people that the store cannot be written. These are the only words that go out without being stored first. */
#pragma once
#include "bot/chat/slack/api.h"
#include "bot/store/store.h"

typedef struct OutageNotices OutageNotices;

OutageNotices *outage_notices_start(Store *store, SlackApi *api, GError **error);
void outage_notices_stop(OutageNotices *notices);

/* Returns whether there is an outage. If so, tells each admin and each thread with work under way, once for it. */
bool outage_notices_check(OutageNotices *notices);

/* Has this thread told too. */
void outage_notices_add(OutageNotices *notices, const char *address);
