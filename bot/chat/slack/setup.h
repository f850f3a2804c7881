/* Checking the app against its manifest. The rest of setup.c is declared in slack.h. */
#pragma once
#include "bot/chat/slack/api.h"

/* Fails, naming them, if the bot token lacks scopes that the manifest asks for. */
bool slack_check_scopes(const SlackApi *api, GError **error);
