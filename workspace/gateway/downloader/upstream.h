/* Requests to the real servers, through libcurl, which keeps their connections open for the next. */
#pragma once
#include "workspace/gateway/downloader/download.h"

typedef struct {
    int status;
    GPtrArray *headers; /* without those that belong to the connection */
    int64_t length;     /* of the body, or -1 */
    bool end_is_marked; /* false if the body ends when the connection does, so that a cut cannot be told */
} UpstreamHead;

/* None may free the transfer or begin another. */
typedef struct {
    void (*head)(void *data, const UpstreamHead *head);
    bool (*body)(void *data, const char *bytes, size_t size); /* false leaves them for after upstream_resume */
    void (*end)(void *data, const GError *error);             /* NULL if all of it has come */
} UpstreamEvents;

typedef struct UpstreamTransfer UpstreamTransfer;

/* Servers are verified against the authorities in `ca_bundle`. */
bool upstream_open(const char *ca_bundle, GError **error);

/* `origin` and `download` must outlive it. `conditions` replace the download's own. No redirect is followed. */
UpstreamTransfer *upstream_begin(const Origin *origin, const Download *download, const GPtrArray *conditions,
                                 const UpstreamEvents *events, void *data);
void upstream_resume(UpstreamTransfer *transfer);
void upstream_free(UpstreamTransfer *transfer);

/* Waits until a transfer can go on or `fd` is readable. */
void upstream_wait(int fd, int timeout_ms);

/* Moves every transfer on as far as it can without waiting. */
void upstream_run(void);
