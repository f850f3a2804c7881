/* Sharing stored files in a thread, in the three steps that Slack asks for. */
#pragma once
#include "bot/chat/slack/messages.h"
#include "bot/store/store.h"

enum { SLACK_FILES_PER_MESSAGE = 10 };

/* Sends the bytes of files from files_add. Nobody sees them yet. Returns [{"id", "title"}]. On the `last_try`, a
 * fault of the host that takes the bytes is final. */
json_t *slack_upload(SlackApi *api, Store *store, const json_t *files, bool last_try, GError **error);

/* Asks Slack to put them in the thread. It takes effect at most once, and some time later. */
bool slack_share(SlackApi *api, const SlackThread *thread, json_t *uploaded, GError **error);

/* Waits a while for that. `*shared` stays false if it does not happen. The first file gains its "link". */
bool slack_await_share(SlackApi *api, const SlackThread *thread, json_t *uploaded, bool *shared, GError **error);
