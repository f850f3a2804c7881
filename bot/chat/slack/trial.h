/* Proves that Thimble can do in Slack what a turn does: post, edit and upload. */
#pragma once
#include "bot/chat/slack/api.h"
#include "bot/store/store.h"

/* Leaves one message, with a small file in its thread. `place` is a channel's id, or a member's for a direct message.
 */
G_GNUC_WARN_UNUSED_RESULT bool slack_trial(SlackApi *api, Store *store, const char *place, GError **error);
