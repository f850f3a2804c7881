/* The Slack surface. */
#pragma once
#include <jansson.h>

#include "base/wait.h"
#include "bot/chat/chat.h"

typedef struct Slack Slack;

/* Connects in the background with the current connections, and keeps trying. With no tokens it stays idle. A missing
 * or refused token is logged, saying which one and where to get it, and shows in the status. */
Slack *slack_start(Chat *chat, GError **error);
void slack_stop(Slack *slack);

/* {"state": "not_configured", "connecting", "connected" or "failed", "problem": as error_to_json, "team",
 *  "bot_user"} */
json_t *slack_status(Slack *slack);

/* A live test of both tokens and of the scopes. {"team", "bot_user"} */
json_t *slack_check(Chat *chat, Wait wait, GError **error);

/* The app's manifest, and the link that creates an app from it. */
const char *slack_manifest(void);
char *slack_manifest_link(void);
