/* Threads as the API shows them. These only pass through, so they are JSON. */
#pragma once
#include "bot/store/store.h"

/* At most `limit` threads, the latest updated first, from before that time and id. With a `requester`, only theirs. */
json_t *thread_view_list(Store *store, const char *requester, int64_t before_ms, int64_t before_id, int64_t limit,
                         GError **error);

/* The thread's own fields, and of its "messages", "steps" and "posts" at most `limit` each from before that time,
 * newest first. "cut" names the lists that were too large to fill the page. Sign-in links are left out. */
json_t *thread_view_get(Store *store, int64_t thread, int64_t before_ms, int64_t limit, GError **error);

/* Whether a message, a post or a step in one of that person's threads holds the file. */
G_GNUC_WARN_UNUSED_RESULT
bool thread_view_shows_file(Store *store, const char *requester, const char *file, bool *shown, GError **error);
