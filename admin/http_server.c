#include "admin/http_server.h"

#include <libwebsockets.h>
#include <stdatomic.h>

#include "base/error.h"
#include "base/json.h"
#include "base/task.h"
#include "base/text.h"

enum {
    MAX_EXCHANGES = 256,
    MAX_HEADER_BYTES = 32768,
    MAX_HELD_BYTES = 256 << 20, /* in all bodies together, on their way in or out */
    BODY_GRACE_S = 10,
    SLOWEST_BYTES_PER_S = 16384,
    SEND_TIMEOUT_S = 120,
    HANDLER_TIMEOUT_S = 900,
    WRITE_SIZE = 32768
};

struct HttpServer {
    WebHandlers handlers;
    struct lws_context *context;
    Cancel *stop;
    Task *task;
    GList *exchanges; /* the loop's own */
};

/* One request and its response. While `task` runs, the loop touches neither. */
typedef struct {
    HttpServer *server;
    struct lws *wsi; /* NULL once the client has gone */
    WebRequest request;
    WebResponse response;
    GByteArray *incoming; /* while the body arrives */
    size_t expected;
    int64_t began_us;
    bool head_only;
    Task *task;
    atomic_bool answered;
    GString *outgoing;
    size_t sent;
} Exchange;

void web_respond_error(WebResponse *response, unsigned status, const GError *error)
{
    json_auto_t *body = json_pack("{s:o}", "error", error_to_json(error));
    char *text = json_format(body);
    response->status = status;
    response->content_type = "application/json";
    response->body = g_bytes_new_take(text, strlen(text));
}

static void exchange_free(void *data)
{
    Exchange *exchange = data;
    task_join(exchange->task);
    WebRequest *request = &exchange->request;
    char *texts[] = {request->path,   request->query,         request->host,
                     request->origin, request->authorization, request->content_type};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        g_free(texts[i]);
    g_bytes_unref(request->body);
    cancel_unref(request->wait.cancel);
    g_bytes_unref(exchange->response.body);
    g_string_free(exchange->response.headers, TRUE);
    g_clear_pointer(&exchange->incoming, g_byte_array_unref);
    if (exchange->outgoing)
        g_string_free(exchange->outgoing, TRUE);
    g_free(exchange);
}

/* Small bodies always pass, so that large ones cannot shut everybody out. */
static bool has_room(const HttpServer *server, size_t size)
{
    size_t held = size;
    for (const GList *link = server->exchanges; link; link = link->next) {
        const Exchange *exchange = link->data;
        held += exchange->expected + (exchange->outgoing ? exchange->outgoing->len : 0);
    }
    return size <= MAX_HELD_BYTES / MAX_EXCHANGES || held <= MAX_HELD_BYTES;
}

static void start_sending(Exchange *exchange)
{
    WebResponse *response = &exchange->response;
    size_t size = 0;
    const char *body = response->body ? g_bytes_get_data(response->body, &size) : NULL;
    exchange->outgoing = g_string_new(NULL);
    g_string_printf(exchange->outgoing,
                    "HTTP/1.1 %u %s\r\nContent-Type: %s\r\nContent-Length: %zu\r\nConnection: close\r\n"
                    "X-Content-Type-Options: nosniff\r\nCache-Control: no-store\r\n%s\r\n",
                    response->status, response->status < 400 ? "OK" : "Refused", response->content_type, size,
                    response->headers->str);
    if (!exchange->head_only)
        g_string_append_len(exchange->outgoing, body, (gssize)size);
    g_clear_pointer(&response->body, g_bytes_unref);
    lws_set_timeout(exchange->wsi, PENDING_TIMEOUT_USER_OK, SEND_TIMEOUT_S);
    lws_callback_on_writable(exchange->wsi);
}

static void refuse(Exchange *exchange, unsigned status, ErrorCode code, const char *reason)
{
    g_autoptr(GError) error = NULL;
    fail(&error, code, "%s", reason);
    g_clear_pointer(&exchange->incoming, g_byte_array_unref);
    g_clear_pointer(&exchange->response.body, g_bytes_unref);
    web_respond_error(&exchange->response, status, error);
    exchange->answered = true;
    start_sending(exchange);
}

static void refuse_for_room(Exchange *exchange)
{
    g_autofree char *reason = g_strdup_printf("the transfers under way would pass %d MiB", MAX_HELD_BYTES >> 20);
    refuse(exchange, 503, ERROR_RATE_LIMITED, reason);
}

static void refuse_as_slow(Exchange *exchange)
{
    g_autofree char *reason =
        g_strdup_printf("the request's body is arriving at less than %d KiB a second", SLOWEST_BYTES_PER_S >> 10);
    refuse(exchange, 408, ERROR_TIMED_OUT, reason);
}

static void send_answer(Exchange *exchange)
{
    GBytes *body = exchange->response.body;
    if (has_room(exchange->server, body ? g_bytes_get_size(body) : 0))
        start_sending(exchange);
    else
        refuse_for_room(exchange);
}

static void run_handler(void *data)
{
    Exchange *exchange = data;
    HttpServer *server = exchange->server;
    server->handlers.handle(server->handlers.data, &exchange->request, &exchange->response);
    exchange->answered = true;
    lws_cancel_service(server->context);
}

static void dispatch(Exchange *exchange)
{
    exchange->request.body = g_byte_array_free_to_bytes(g_steal_pointer(&exchange->incoming));
    lws_set_timeout(exchange->wsi, PENDING_TIMEOUT_USER_OK, HANDLER_TIMEOUT_S + 10);
    exchange->task = task_start(run_handler, exchange, NULL);
    if (!exchange->task)
        refuse(exchange, 503, ERROR_UNAVAILABLE, "no thread could be started for this request");
}

static char *header(struct lws *wsi, enum lws_token_indexes token)
{
    int size = lws_hdr_total_length(wsi, token) + 1;
    g_autofree char *value = g_malloc0((size_t)size);
    lws_hdr_copy(wsi, value, size, token);
    return g_utf8_make_valid(value, -1);
}

/* libwebsockets has split and decoded it. */
static char *query(struct lws *wsi)
{
    GString *escaped = g_string_new(NULL);
    int size = lws_hdr_total_length(wsi, WSI_TOKEN_HTTP_URI_ARGS) + 1;
    g_autofree char *pair = g_malloc0((size_t)size);
    for (int i = 0; lws_hdr_copy_fragment(wsi, pair, size, WSI_TOKEN_HTTP_URI_ARGS, i) >= 0; i++)
        g_string_append_uri_escaped(g_string_append(escaped, i ? "&" : ""), pair, "=", FALSE);
    return g_string_free(escaped, FALSE);
}

static void expect_body(Exchange *exchange)
{
    const WebHandlers *handlers = &exchange->server->handlers;
    g_autofree char *length = header(exchange->wsi, WSI_TOKEN_HTTP_CONTENT_LENGTH);
    uint64_t expected = 0;
    /* libwebsockets never reports the end of a chunked body. */
    if (exchange->request.is_post && (lws_hdr_total_length(exchange->wsi, WSI_TOKEN_HTTP_TRANSFER_ENCODING) > 0 ||
                                      !g_ascii_string_to_unsigned(length, 10, 0, UINT64_MAX, &expected, NULL))) {
        refuse(exchange, 411, ERROR_INVALID, "a POST needs a Content-Length");
        return;
    }
    size_t limit = expected > 0 ? handlers->body_limit(handlers->data, &exchange->request) : 0;
    if (expected > limit) {
        g_autofree char *most = text_size(limit);
        g_autofree char *reason = g_strconcat("the request's body is larger than ", most, NULL);
        refuse(exchange, 413, ERROR_TOO_LARGE, reason);
        return;
    }
    if (!has_room(exchange->server, expected)) {
        refuse_for_room(exchange);
        return;
    }
    exchange->incoming = g_byte_array_new();
    exchange->expected = expected;
    if (expected == 0)
        dispatch(exchange);
}

static Exchange *begin(HttpServer *server, struct lws *wsi, const char *path)
{
    Exchange *exchange = g_new0(Exchange, 1);
    exchange->server = server;
    exchange->wsi = wsi;
    exchange->began_us = g_get_monotonic_time();
    exchange->head_only = lws_hdr_total_length(wsi, WSI_TOKEN_HEAD_URI) > 0;
    exchange->response.headers = g_string_new(NULL);
    exchange->request = (WebRequest){.is_post = lws_hdr_total_length(wsi, WSI_TOKEN_POST_URI) > 0,
                                     .path = g_utf8_make_valid(path ? path : "", -1),
                                     .query = query(wsi),
                                     .host = header(wsi, WSI_TOKEN_HOST),
                                     .origin = header(wsi, WSI_TOKEN_ORIGIN),
                                     .authorization = header(wsi, WSI_TOKEN_HTTP_AUTHORIZATION),
                                     .content_type = header(wsi, WSI_TOKEN_HTTP_CONTENT_TYPE),
                                     .wait = wait_seconds(HANDLER_TIMEOUT_S, cancel_new())};
    server->exchanges = g_list_prepend(server->exchanges, exchange);
    g_autofree char *crowded = g_strdup_printf("more than %d requests are open at once", MAX_EXCHANGES);
    if (g_list_length(server->exchanges) > MAX_EXCHANGES)
        refuse(exchange, 503, ERROR_RATE_LIMITED, crowded);
    else if (!exchange->request.is_post && !exchange->head_only && lws_hdr_total_length(wsi, WSI_TOKEN_GET_URI) <= 0)
        refuse(exchange, 405, ERROR_INVALID, "only GET, HEAD and POST are served");
    else
        expect_body(exchange);
    return exchange;
}

static void receive(Exchange *exchange, const void *chunk, size_t size)
{
    if (!exchange->incoming)
        return;
    g_byte_array_append(exchange->incoming, chunk, MIN(size, exchange->expected - exchange->incoming->len));
    /* libwebsockets ends a silent client, but starts its clock again at every byte. */
    int64_t allowed_s = BODY_GRACE_S + exchange->incoming->len / SLOWEST_BYTES_PER_S;
    if (exchange->incoming->len == exchange->expected)
        dispatch(exchange);
    else if (g_get_monotonic_time() - exchange->began_us > allowed_s * G_USEC_PER_SEC)
        refuse_as_slow(exchange);
}

/* Returns -1, which closes the connection, once all is sent. */
static int send_more(Exchange *exchange)
{
    if (!exchange->outgoing)
        return 0;
    unsigned char buffer[LWS_PRE + WRITE_SIZE];
    size_t size = MIN(exchange->outgoing->len - exchange->sent, WRITE_SIZE);
    memcpy(buffer + LWS_PRE, exchange->outgoing->str + exchange->sent, size);
    exchange->sent += size;
    if (size == 0 || lws_write(exchange->wsi, buffer + LWS_PRE, size, LWS_WRITE_HTTP) < 0)
        return -1;
    lws_callback_on_writable(exchange->wsi);
    return 0;
}

static void tend_exchanges(HttpServer *server)
{
    for (GList *link = server->exchanges, *next = NULL; link; link = next) {
        Exchange *exchange = link->data;
        next = link->next;
        if (exchange->wsi && exchange->answered && !exchange->outgoing)
            send_answer(exchange);
        if (exchange->wsi || (exchange->task && !exchange->answered))
            continue;
        exchange_free(exchange);
        server->exchanges = g_list_delete_link(server->exchanges, link);
    }
}

static int on_event(struct lws *wsi, enum lws_callback_reasons reason, void *session, void *in, size_t size)
{
    Exchange **slot = session;
    switch (reason) {
    case LWS_CALLBACK_HTTP:
        if (*slot)
            return -1;
        *slot = begin(lws_context_user(lws_get_context(wsi)), wsi, in);
        return 0;
    case LWS_CALLBACK_HTTP_BODY:
        if (slot && *slot)
            receive(*slot, in, size);
        return 0;
    case LWS_CALLBACK_HTTP_WRITEABLE:
        return slot && *slot ? send_more(*slot) : 0;
    case LWS_CALLBACK_HTTP_DROP_PROTOCOL:
    case LWS_CALLBACK_CLOSED_HTTP:
        if (slot && *slot) {
            cancel_trigger((*slot)->request.wait.cancel, NULL);
            (*slot)->wsi = NULL;
            *slot = NULL;
        }
        return 0;
    case LWS_CALLBACK_HTTP_CONFIRM_UPGRADE:
        return -1;
    default:
        return 0;
    }
}

static void serve(void *data)
{
    HttpServer *server = data;
    while (!cancel_is_triggered(server->stop) && lws_service(server->context, 0) >= 0)
        tend_exchanges(server);
}

HttpServer *http_server_open(const char *address, int port, const WebHandlers *handlers, GError **error)
{
    static const struct lws_protocols protocols[] = {
        {.name = "http", .callback = on_event, .per_session_data_size = sizeof(Exchange *)}, {0}};
    g_autofree HttpServer *server = g_new0(HttpServer, 1);
    lws_set_log_level(0, NULL);
    /* With IPv6 on, libwebsockets would ignore the address and listen on every interface. */
    struct lws_context_creation_info info = {.port = port,
                                             .iface = address,
                                             .protocols = protocols,
                                             .user = server,
                                             .gid = -1,
                                             .uid = -1,
                                             .max_http_header_data = MAX_HEADER_BYTES,
                                             .fd_limit_per_thread = 4 * MAX_EXCHANGES,
                                             .options = LWS_SERVER_OPTION_DISABLE_IPV6 |
                                                        LWS_SERVER_OPTION_FAIL_UPON_UNABLE_TO_BIND};
    server->context = lws_create_context(&info);
    if (!server->context)
        return or_null(fail(error, ERROR_UNAVAILABLE, "cannot listen on %s:%d", address, port));
    server->handlers = *handlers;
    server->stop = cancel_new();
    return g_steal_pointer(&server);
}

bool http_server_start(HttpServer *server, GError **error)
{
    server->task = task_start(serve, server, error);
    return server->task != NULL;
}

void http_server_close(HttpServer *server)
{
    cancel_trigger(server->stop, NULL);
    lws_cancel_service(server->context);
    task_join(server->task);
    /* Handlers wake the context when they finish, so they end before it does. */
    for (GList *link = server->exchanges; link; link = link->next)
        cancel_trigger(((Exchange *)link->data)->request.wait.cancel, NULL);
    for (GList *link = server->exchanges; link; link = link->next)
        task_join(g_steal_pointer(&((Exchange *)link->data)->task));
    lws_context_destroy(server->context);
    g_list_free_full(server->exchanges, exchange_free);
    cancel_unref(server->stop);
    g_free(server);
}
