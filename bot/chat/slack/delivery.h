/* Takes one row of `posts` to Slack exactly once, even across a crash. */
#pragma once
#include "bot/chat/slack/api.h"
#include "bot/conversation/thread.h"

/* Returns false to be called again, which goes on from where it got to. What Slack will never take is put in the
 * history and counts as delivered. `failures` counts the calls in a row that have returned false. */
bool deliver_post(SlackApi *api, const Thread *thread, const json_t *post, unsigned failures, GError **error);
