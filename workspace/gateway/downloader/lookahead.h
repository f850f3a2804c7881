/* pip asks for one index page after another, and each needs a round trip to be sure that it is current. So when a
 * connection begins as an earlier one did, the pages that followed then are checked ahead of it, several at once.
 *
 * A page checked in this way is served once, on that connection, which was open before the check. So an install still
 * sees all that was published before it began. */
#pragma once
#include "workspace/gateway/downloader/cache.h"
#include "workspace/gateway/downloader/download.h"

typedef struct Lookahead Lookahead;

/* For a connection whose first index page is `first`. `changed` asks for a call of lookahead_run. */
Lookahead *lookahead_new(const Origin *origin, DownloadCache *cache, const Download *first, void (*changed)(void *data),
                         void *data);

/* Also keeps the pages that were asked for, for the next such connection. */
void lookahead_free(Lookahead *lookahead);

/* Whether this page's check is still running. It will end sooner than a new one would. */
bool lookahead_is_checking(Lookahead *lookahead, const Download *download);

/* Notes a later index page, and says whether its kept copy has just been confirmed. */
bool lookahead_take(Lookahead *lookahead, const Download *download);

void lookahead_run(Lookahead *lookahead);
