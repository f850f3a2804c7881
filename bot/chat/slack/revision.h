/* Slack's message_changed and message_deleted. */
#pragma once
#include "bot/chat/slack/event.h"
#include "bot/store/slack_revisions.h"

bool revision_is_event(const json_t *event);

/* Stores the revision and sets `*address` to its thread's, unless it changes nothing that Thimble keeps. Of `shared`,
 * only the handles are used. */
G_GNUC_WARN_UNUSED_RESULT bool revision_store(const Event *shared, const json_t *event, char **address, GError **error);

/* The second stage: hands it to the agent. */
G_GNUC_WARN_UNUSED_RESULT bool revision_apply(const Event *shared, const SlackRevision *revision, GError **error);

/* Before a request: compares what its thread keeps with the thread in Slack, and follows the changes. */
G_GNUC_WARN_UNUSED_RESULT bool revision_follow_missed(const Event *event, GError **error);
