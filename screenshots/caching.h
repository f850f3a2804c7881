/* A cached file would hide the very change that a picture is meant to show. */
#pragma once
#include <jansson.h>
#include <stdbool.h>

/* Whether the cache might later give this DevTools `Network.Response` in the place of a newer one. It cannot if the
 * server must vouch for it by its ETag each time, or if its address holds a hash of its content. */
bool response_may_go_stale(const json_t *response);
