/* A workspace's HTTP/2 connection, through nghttp2. Cargo opens only two connections to a host, so over HTTP/1.1 it
 * would download two crates at a time. The rules and the answers are the same as there. */
#pragma once
#include "workspace/gateway/downloader/cache.h"
#include "workspace/gateway/downloader/origin.h"

typedef struct Multiplex Multiplex;

typedef struct {
    const Origin *origin;
    DownloadCache *cache;
    void (*changed)(void *data); /* asks for a call of multiplex_exchange */
    void (*report)(void *data, const GError *why);
    void *data;
} MultiplexSpec;

Multiplex *multiplex_new(const MultiplexSpec *spec);
void multiplex_free(Multiplex *multiplex);

/* Takes all of `input`, and appends some of what there is to send. False once the connection is over. */
bool multiplex_exchange(Multiplex *multiplex, GString *input, GString *output);
