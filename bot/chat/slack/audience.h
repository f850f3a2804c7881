/* Who can read a Slack thread. */
#pragma once
#include "bot/chat/slack/channels.h"
#include "bot/conversation/thread.h"
#include "bot/policy/audience.h"

/* The AudienceReader. The first argument is a Channels. */
void slack_read_audience(void *channels, const Thread *thread, double max_age_s, Wait wait, Audience *audience);

/* Begins the look-ups that a turn for this person's message will need. */
void slack_prefetch_audience(Channels *channels, const char *channel, bool direct, const char *user);
