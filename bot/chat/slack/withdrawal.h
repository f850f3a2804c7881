/* Taking a post of files out of its Slack thread. */
#pragma once
#include "bot/chat/slack/messages.h"

/* Deletes the message that was posted under `key` at `created_ms` or later, and the `uploaded` files with the message
 * that shares them. It is safe to repeat. */
G_GNUC_WARN_UNUSED_RESULT
bool slack_withdraw(SlackApi *api, const SlackThread *thread, const char *key, int64_t created_ms,
                    const json_t *uploaded, GError **error);
