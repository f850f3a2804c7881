/* The table `slack_revisions`: edits and deletions of messages, stored before they are acknowledged. Each passes the
 * same two stages as a message, so that it never overtakes the message that it changes. */
#pragma once
#include "bot/store/slack_events.h"

typedef struct {
    int64_t id;
    char *address, *ts; /* of the message */
    json_t *before;     /* Slack's own objects; either may be NULL, and `after` is for a deletion */
    json_t *after;
} SlackRevision;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SlackRevision, row_free)

/* Sets `*address` to that of the message's thread, or to NULL if Thimble keeps nothing of that thread. `root` is what
 * Slack says, if it does. */
bool slack_revisions_find_thread(Store *store, const char *channel, const char *ts, const char *root, char **address,
                                 GError **error);

/* The times of the thread's requests and remarks before `before_ts` whose words Thimble keeps. Those that version 0.1.0
 * stored are left out, since an upgrade deletes nothing. */
GStrv slack_revisions_kept_messages(Store *store, const char *address, const char *before_ts, GError **error);

/* Does nothing if the message has a revision from that time or later. */
bool slack_revisions_add(Store *store, const SlackRevision *revision, const char *changed_ts, GError **error);

/* The address's oldest revision in that state, or NULL. */
bool slack_revisions_next(Store *store, const char *address, EventState state, SlackRevision **revision,
                          GError **error);
GStrv slack_revisions_unfinished(Store *store, GError **error);

/* Changes the stored events of the message. The revision need not be a stored one. */
bool slack_revisions_change_events(Store *store, const SlackRevision *revision, GError **error);

/* The first stage, which does that. */
bool slack_revisions_accept(Store *store, const SlackRevision *revision, GError **error);
bool slack_revisions_finish(Store *store, int64_t id, GError **error);

/* Deletes those of threads that have no events any more. */
bool slack_revisions_prune(Store *store, GError **error);
