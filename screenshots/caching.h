/* A cached file would hide the very change that a picture is meant to show. */
#pragma once
#include <jansson.h>
#include <stdbool.h>

/* Whether the cache might later give this DevTools `Network.Response` in the place of a newer one. It cannot if the
 * server must vouch for it each time by a hash of its content, or if it is a dependency or is stamped. */
bool response_may_go_stale(const json_t *response);

/* Whether it is one that Vite has given a version, which holds for as long as that server runs. */
bool response_is_dependency(const json_t *response);

/* Whether Vite vouches for it by its size and its time in milliseconds. Only a command can put another file with the
 * same two in its place, so it holds until one has run. */
bool response_is_stamped(const json_t *response);
