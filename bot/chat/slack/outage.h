/* Tells people that the store cannot be written. These are the only words that go out without being stored first. */
#pragma once
#include "bot/chat/slack/api.h"

typedef struct OutageNotices OutageNotices;

/* While an outage lasts, it tells each admin and each thread with work under way, once. */
OutageNotices *outage_notices_start(SlackApi *api, GError **error);
void outage_notices_stop(OutageNotices *notices);

/* Has this thread told too. */
void outage_notices_add(OutageNotices *notices, const char *address);
