/* Finds the messages that were sent while no socket was open. Slack replays none, and gives up retrying in minutes. */
#pragma once
#include "bot/chat/slack/inbox.h"
#include "bot/store/store.h"

typedef struct CatchUp CatchUp;

CatchUp *catch_up_start(Store *store, SlackApi *api, Inbox *inbox, GError **error);
void catch_up_stop(CatchUp *catch_up);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CatchUp, catch_up_stop)

/* Makes it leave alone all that was sent before then. */
bool catch_up_begin_at(Store *store, int64_t first_ms, GError **error);

/* Call it whenever a socket opens after a gap. */
void catch_up_request(CatchUp *catch_up);

/* Call it now and then while a socket is open, so that the next search need not reach back further. */
void catch_up_note_listening(CatchUp *catch_up);
