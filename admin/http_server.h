/* HTTP on libwebsockets. It has a context of its own, so no page can delay a Slack acknowledgement, and hands each
 * request to a thread. */
#pragma once
#include "base/wait.h"

typedef struct {
    bool is_post; /* otherwise GET or HEAD */
    char *path;
    char *query;                                        /* escaped; empty if absent */
    char *host, *origin, *authorization, *content_type; /* empty if absent */
    GBytes *body;
    Wait wait; /* ends when the client hangs up */
} WebRequest;

typedef struct {
    unsigned status;
    const char *content_type;
    GString *headers; /* whole lines, ending in CRLF */
    GBytes *body;
} WebResponse;

typedef struct {
    /* From the headers alone: the largest body that this request may have. */
    size_t (*body_limit)(void *data, const WebRequest *request);
    void (*handle)(void *data, const WebRequest *request, WebResponse *response);
    void *data;
} WebHandlers;

typedef struct HttpServer HttpServer;

/* Binds an IPv4 address. Requests wait until http_server_start. */
HttpServer *http_server_open(const char *address, int port, const WebHandlers *handlers, GError **error);
bool http_server_start(HttpServer *server, GError **error);
void http_server_close(HttpServer *server);

/* {"error": {"code", "reason", "next"}} */
void web_respond_error(WebResponse *response, unsigned status, const GError *error);
