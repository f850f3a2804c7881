/* Takes one post to Slack exactly once, even across a crash, by doing what outbox_machine.h decides. */
#pragma once
#include "bot/chat/slack/api.h"
#include "bot/conversation/posts.h"
#include "bot/store/slack_outbox.h"

/* Everything is borrowed. */
typedef struct {
    Store *store;
    Conversations *conversations;
    SlackApi *api;
    const Thread *thread;
    const OutgoingPost *post;
    bool last_try; /* a host that keeps failing to take a file's bytes is not tried again */
} DeliveryRequest;

/* Returns false to be called again, which goes on from where it got to. What Slack will never take counts as
 * delivered, and the history and the thread are told. */
G_GNUC_WARN_UNUSED_RESULT bool deliver_post(const DeliveryRequest *request, GError **error);
