/* Open connections, shared by all threads. A multi handle of libcurl owns its connections, so lending idle ones out is
 * what reuses them. */
#pragma once
#include <curl/curl.h>
#include <stdbool.h>

typedef struct {
    CURLM *multi;
    unsigned generation;
} Pool;

Pool pool_borrow(void);

/* `is_sound` is false after a request that failed or was given up. In HTTP/2 that ends only its stream, and libcurl
 * would send the next request down the same connection. */
void pool_return(Pool pool, bool is_sound);

/* No connection that is open now is used again. A router that has forgotten one has usually forgotten the others. */
void pool_distrust_all(void);
