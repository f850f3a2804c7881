/* Files that people attach. */
#pragma once
#include "bot/chat/slack/api.h"
#include "bot/store/store.h"

/* Fetches one of a message's `files` into the store, and returns its description from files_add. */
json_t *slack_download(SlackApi *api, Store *store, const json_t *file, GError **error);
