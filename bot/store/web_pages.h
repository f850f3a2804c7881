/* The table `web_pages`: the text of the long pages that a thread has read last. */
#pragma once
#include "bot/store/store.h"

typedef struct {
    char *summary; /* sentences that go on from "URL is " */
    char *text;
    int64_t rules_version; /* under which it was fetched */
} WebPageRow;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(WebPageRow, row_free)

/* Sets `*page`, to NULL if there is none. */
G_GNUC_WARN_UNUSED_RESULT
bool web_page_find(Store *store, int64_t thread, const char *url, WebPageRow **page, GError **error);

/* Replaces what was kept for the URL, and makes room by dropping the thread's oldest. `page` may be NULL. */
G_GNUC_WARN_UNUSED_RESULT
bool web_page_replace(Store *store, int64_t thread, const char *url, const WebPageRow *page, GError **error);
