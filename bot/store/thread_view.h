/* Threads as the API shows them. These only pass through, so they are JSON. */
#pragma once
#include "bot/store/store.h"

typedef struct {
    const char *requester;        /* optional: only theirs */
    const char *search;           /* optional */
    int64_t before_ms, before_id; /* the last row of the page before */
    int64_t limit;
} ThreadQuery;

/* The latest updated first; for a search, the latest begun. */
json_t *thread_view_list(Store *store, const ThreadQuery *query, GError **error);

typedef struct {
    int64_t before_ms;
    const json_t *after; /* optional: {"messages", "steps", "posts"}, each an id */
    int64_t limit;       /* of each list */
} EventRange;

/* The thread's own fields, its "pulls", its latest "receipts" and "receipt_ms", and that range of its "messages",
 * "steps" and "posts", newest first. "cut" names the lists that were too large to fill the page. Sign-in links are left
 * out. */
json_t *thread_view_get(Store *store, int64_t thread, const EventRange *range, GError **error);

/* Whether a message, a post or a step in one of that person's threads holds the file. */
G_GNUC_WARN_UNUSED_RESULT
bool thread_view_shows_file(Store *store, const char *requester, const char *file, bool *shown, GError **error);
