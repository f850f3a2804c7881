/* forge_activity for any driver, from lists that can be asked for what has changed since a time. */
#pragma once
#include "git/forge/client.h"
#include "git/forge/remarks.h"

/* Its entries have `updated_at`. If the forge gives ETags, the latest change must come first. */
typedef struct {
    const ForgeCall *call;
    const char *query; /* escaped; the time is appended to it */
    ForgeScope scope;
    void (*parse)(const json_t *entry, ForgeActivity *activity);
} ForgeFeed;

/* At most FORGE_MAX_FEEDS. */
GPtrArray *feeds_read(Forge *forge, ForgeRepo repo, const ForgeFeed *feeds, size_t count, ForgeCursor *cursor,
                      Wait wait, GError **error);

/* A member that holds an ISO 8601 time, in seconds; 0 if it does not. */
int64_t feeds_time(const json_t *object, const char *key);
