/* Reads that are cheap to repeat: each is conditional on the last answer's ETag, and GitHub does not count a 304. */
#pragma once
#include "git/forge/client.h"

ForgeCache *forge_cache_new(void);
void forge_cache_free(ForgeCache *cache);

/* The body, which the caller must not change. */
json_t *forge_read(Forge *forge, ForgeRequest request, ForgeScope scope, Wait wait, GError **error);

/* The first 1,000 entries of a paged list. `member` names the array in a list that is wrapped, or is NULL; the
 * list may come bare all the same. */
json_t *forge_read_list(Forge *forge, ForgeRequest request, const char *member, ForgeScope scope, Wait wait,
                        GError **error);

/* The same, but a refusal for want of a permission is repeated from memory for a few minutes: it does count. */
json_t *forge_read_optional_list(Forge *forge, ForgeRequest request, const char *member, ForgeScope scope, Wait wait,
                                 GError **error);

/* What a driver has worked out, kept among the answers for as long as there is room. Neither side may change it. */
void forge_remember(Forge *forge, const char *key, json_t *value);
json_t *forge_recall(Forge *forge, const char *key);

/* Keeps what a response says of the rate limit, for forge_is_short_of_requests. `pause_s` is a pause that it asks for.
 */
void forge_note_rate_limit(Forge *forge, ForgeRepo repo, const HttpResponse *response, int64_t clock_s,
                           int64_t pause_s);
