/* The posts of apps that alerts listen to. */
#pragma once
#include "bot/chat/slack/api.h"

/* The payload to store if an alert takes this message up, else NULL. It must begin a thread. */
json_t *alert_post_payload(const SlackApi *api, const char *channel, const json_t *message);

/* The apps that have lately posted in the channel, the latest first: [{"app": its id, "name", "posted_ms"}]. */
json_t *alert_post_apps(SlackApi *api, const char *channel, GError **error);
