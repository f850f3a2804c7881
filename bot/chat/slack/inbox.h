/* What people send. An event is stored, then acknowledged, then worked on in two stages, each in order within its
 * thread: a quick triage, which also hands on `stop` and its like, and the slower gathering of context and files. */
#pragma once
#include "bot/chat/chat.h"
#include "bot/chat/slack/outage.h"

typedef struct Inbox Inbox;

/* Takes up the events that the last run left unfinished. */
Inbox *inbox_start(Chat *chat, SlackApi *api, OutageNotices *notices, GError **error);
void inbox_stop(Inbox *inbox);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Inbox, inbox_stop)

/* Each returns true once the event is on disk, or is of no concern. Neither calls Slack. */
bool inbox_add_envelope(Inbox *inbox, const json_t *envelope, GError **error);
bool inbox_add_message(Inbox *inbox, const char *channel, bool direct, const json_t *message, GError **error);

/* Events may have been missed until now, so each thread's next request looks for edits and deletions. */
void inbox_note_gap(Inbox *inbox);

/* Forgets what people said to each other, once no late mention can make a request of it. */
void inbox_prune(Inbox *inbox);
