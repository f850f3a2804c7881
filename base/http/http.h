/* Blocking HTTP on libcurl. TLS is verified, plain http is for loopback only, redirects are never followed, and
 * connections are reused across calls and threads until a request times out. url_proxy chooses the way out. */
#pragma once
#include <jansson.h>

#include "base/wait.h"

typedef struct {
    long status;
    GHashTable *headers; /* lower-case name to value */
    GString *body;       /* empty if `on_data` consumed it; unless the status is 2xx, only its first MiB */
} HttpResponse;

typedef struct {
    const char *method;         /* NULL means GET, or POST if there is a body */
    const char *url;            /* never logged, and only its origin appears in errors */
    const char *const *headers; /* "Name: value", NULL-terminated; optional */
    const void *body;
    const int *body_fd; /* in place of `body`: a regular file, sent from its start */
    size_t body_size;
    bool never_resend; /* for a request that must not take effect twice; costs a new connection */
    size_t max_bytes;  /* of the response's body; 0 means 16 MiB */
    size_t keep_last;  /* optional: of a longer body, only so many bytes from its end are kept */
    double idle_s;     /* fail after this long without a byte either way; 0 means 60 */
    /* Optional: receives the body of a 2xx response as it arrives. Returning false ends the request. */
    bool (*on_data)(void *data, const char *chunk, size_t size, GError **error);
    void *data;
    const bool *complete; /* optional: once `on_data` has set it, a stream that is held open counts as ended */
    /* Optional: judges each address of the host before it is connected to, and costs a new connection. A proxy resolves
     * names itself, so with one only a host that is written as an address is judged. */
    bool (*check_address)(const char *host, const char *address, GError **error);
    /* To a server that anyone may run: plain http is allowed, a compressed body is unpacked, and the connection is its
     * own. */
    bool is_web_page;
    const char *addresses; /* optional with that: "1.2.3.4,[::1]", connected to in the place of a look-up or a proxy */
    struct {
        const char *scope; /* "aws:amz:REGION:SERVICE"; NULL for a request that is not signed */
        const char *key_id, *secret;
    } sigv4;
} HttpRequest;

/* Any status is a success here. A transport fault is ERROR_UNAVAILABLE, silence is ERROR_TIMED_OUT. */
HttpResponse *http_send(const HttpRequest *request, Wait wait, GError **error);
void http_response_free(HttpResponse *response);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(HttpResponse, http_response_free)

/* The same a step at a time, for a reader that pulls. The request must outlive the transfer. */
typedef struct HttpTransfer HttpTransfer;

typedef struct {
    const HttpResponse *response; /* so far; its status is 0 until one has arrived */
    int64_t bytes_sent;
    bool has_ended;
} HttpProgress;

HttpTransfer *http_start(const HttpRequest *request, GError **error);
/* Waits a moment at most, and moves what can be moved. Not after a failure or the end. */
G_GNUC_WARN_UNUSED_RESULT bool http_step(HttpTransfer *transfer, Wait wait, GError **error);
/* For a reader that has what it came for: gives the response so long to end, so that its connection can be reused. */
void http_linger(HttpTransfer *transfer, double seconds);
HttpProgress http_progress(const HttpTransfer *transfer);
void http_transfer_free(HttpTransfer *transfer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(HttpTransfer, http_transfer_free)

/* `name` in lower case. NULL if absent. */
const char *http_header(const HttpResponse *response, const char *name);

/* The body as json_parse_foreign reads it, or NULL if it is not JSON. */
json_t *http_json(const HttpResponse *response);
