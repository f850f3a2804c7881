/* What is known of who is in which channel. It outlives the sessions with Slack, and all threads of a channel share one
 * look-up. A key is a channel's id, or a person's as the rules have it. */
#pragma once
#include "bot/chat/slack/membership.h"
#include "bot/store/store.h"

typedef struct Channels Channels;

Channels *channels_new(Store *store, Config *config);
void channels_free(Channels *channels);

/* For one session. Between sessions, whoever needs a look-up waits for the next. Stopping twice does no harm. */
G_GNUC_WARN_UNUSED_RESULT
bool channels_start(Channels *channels, SlackApi *api, People *people, GError **error);
void channels_stop(Channels *channels);

/* Begins a look-up, which the next turn there will wait for. */
void channels_prefetch(Channels *channels, const char *key);

/* Slack has told of a change, so what is known will not do for anyone. */
void channels_outdate(Channels *channels, const char *key);

/* Never NULL: if Slack does not answer in time, the result says so. `max_age_s` is as for an AudienceReader. */
Membership *channels_get(Channels *channels, const char *key, double max_age_s, Wait wait);

Config *channels_config(const Channels *channels);
