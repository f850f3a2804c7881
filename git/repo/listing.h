/* A remote's branches and tags by `ls-refs` of git's protocol 2. It is one request on a connection that is already
 * open, where a git job needs a process, a handshake and three requests to learn that nothing has changed. */
#pragma once
#include <jansson.h>

#include "base/wait.h"

/* The body of the remote's answer, or NULL for any failure: a fetch will explain it. `token` is optional. */
GBytes *repo_listing_get(const char *url, const char *token, Wait wait);

/* {head, refs} as a fetch would report them. NULL unless the body is well-formed and complete. */
json_t *repo_listing_parse(const char *body, size_t size);
