/* Everything that Thimble says in Slack: each thread's posts in order, and its progress when none is waiting. */
#pragma once
#include "bot/chat/slack/api.h"
#include "bot/conversation/posts.h"

typedef struct Outbox Outbox;

/* Attaches the surface. Nothing is sent until it starts. */
Outbox *outbox_new(Store *store, Config *config, Conversations *conversations);
void outbox_free(Outbox *outbox);

/* `api` is borrowed until the stop, which must follow a failed start too. */
bool outbox_start(Outbox *outbox, SlackApi *api, GError **error);
void outbox_stop(Outbox *outbox);
