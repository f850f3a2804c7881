/* Streamable HTTP: a POST for each message, answered with JSON or with a stream of events. */
#include "base/http/http.h"

#include <string.h>

#include "base/error.h"
#include "base/http/sse.h"
#include "bot/mcp/headers.h"
#include "bot/mcp/transport.h"

#define LINGER_S 0.02
enum { MAX_ID = 1024, DEFAULT_RETRY_MS = 250, LEAST_RETRY_MS = 50, MAX_ANSWERS = 256 };

typedef struct {
    McpTransport base;
    McpLogins *logins;
    /* Both are set during the handshake, before the transport is shared. */
    char *session_id, *version;
} Http;

/* One message's requests: its POST, and the GETs that resume its stream. */
typedef struct {
    Http *http;
    McpExchange *exchange;
    Wait wait;
    Secret *token;
    char *challenge;
    char *last_event;
    int retry_ms;
    size_t received;
    unsigned answers;
} Request;

static void request_clear(Request *request)
{
    secret_free(request->token);
    g_free(request->challenge);
    g_free(request->last_event);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Request, request_clear)

static bool send_message(McpTransport *transport, McpExchange *exchange, Wait wait, GError **error);

static void add_header(GStrvBuilder *lines, const char *start, const char *value)
{
    g_autoptr(Secret) line = value ? g_strconcat(start, value, NULL) : NULL;
    if (line)
        g_strv_builder_add(lines, line);
}

static GStrv build_headers(const Request *request)
{
    const McpExchange *exchange = request->exchange;
    g_autoptr(GStrvBuilder) lines = g_strv_builder_new();
    g_strv_builder_add(lines, "Accept: application/json, text/event-stream");
    add_header(lines, "Content-Type: ", exchange->text && !request->last_event ? "application/json" : NULL);
    add_header(lines, "Authorization: Bearer ", request->token);
    add_header(lines, "MCP-Protocol-Version: ", exchange->version);
    add_header(lines, "Mcp-Session-Id: ", request->http->session_id);
    add_header(lines, "Last-Event-ID: ", request->last_event);
    if (mcp_is_stateless(exchange->version))
        add_header(lines, "Mcp-Method: ", exchange->method);
    if (mcp_is_stateless(exchange->version) && exchange->tool) {
        g_autofree char *name = mcp_header_line("Mcp-Name", exchange->tool->name);
        g_strv_builder_add(lines, name);
        mcp_param_headers_add(lines, exchange->tool->input_schema, exchange->arguments);
    }
    return g_strv_builder_end(lines);
}

static bool is_reply_to(const McpMessage *message, const McpExchange *exchange)
{
    return message->kind == MCP_REPLY && (message->id == exchange->id || message->id == 0);
}

static bool on_event(void *data, const char *event, size_t size, GError **error)
{
    Request *request = data;
    McpExchange *exchange = request->exchange;
    if (size == 0 || exchange->reply)
        return true;
    g_autoptr(McpMessage) message = mcp_message_parse(event, size, error);
    if (!message)
        return false;
    if (is_reply_to(message, exchange)) {
        exchange->reply = g_steal_pointer(&message);
    } else if (message->kind == MCP_REQUEST && !mcp_is_stateless(exchange->version)) {
        if (++request->answers > MAX_ANSWERS)
            return fail(error, ERROR_TOO_LARGE, "it made more than %d requests of its own" MCP_NONSENSE_STEP,
                        MAX_ANSWERS);
        /* A server that misses the answer will say so, or run into the deadline. */
        g_autofree char *text = mcp_format_answer(message);
        send_message(&request->http->base, &(McpExchange){.text = text, .version = exchange->version}, request->wait,
                     NULL);
    }
    return true;
}

static bool is_stream(const HttpResponse *response)
{
    const char *type = http_header(response, "content-type");
    return response->status / 100 == 2 && type && g_ascii_strncasecmp(type, "text/event-stream", 17) == 0;
}

static bool note_session(Request *request, const HttpResponse *response, GError **error)
{
    const char *id = http_header(response, "mcp-session-id");
    if (!id || request->http->session_id || response->status / 100 != 2 ||
        g_strcmp0(request->exchange->method, "initialize") != 0)
        return true;
    if (!mcp_is_visible_ascii(id, MAX_ID))
        return fail(error, ERROR_UNAVAILABLE, "the id of its session is malformed" MCP_NONSENSE_STEP);
    request->http->session_id = g_strdup(id);
    return true;
}

/* Sets `broken`, rather than failing, for a connection that failed: its stream may be resumed. */
static bool read_response(Request *request, HttpTransfer *transfer, SseParser *events, GError **broken, GError **error)
{
    const McpExchange *exchange = request->exchange;
    const HttpResponse *response = http_progress(transfer).response;
    size_t fed = 0;
    while (!exchange->reply && !*broken && !http_progress(transfer).has_ended) {
        if (!http_step(transfer, request->wait, broken) && !error_is(*broken, ERROR_UNAVAILABLE))
            return fail_take(error, broken);
        if (!note_session(request, response, error))
            return false;
        if (!is_stream(response))
            continue;
        if (!exchange->id)
            break;
        if (!sse_feed(events, response->body->str + fed, response->body->len - fed, error))
            return false;
        fed = response->body->len;
    }
    if (!*broken)
        http_linger(transfer, LINGER_S);
    return true;
}

static bool read_body(Request *request, const HttpResponse *response, GError **error)
{
    McpExchange *exchange = request->exchange;
    bool is_success = response->status / 100 == 2;
    if (!exchange->id || is_stream(response))
        return true;
    g_autoptr(McpMessage) message =
        mcp_message_parse(response->body->str, response->body->len, is_success ? error : NULL);
    /* An error on the way to the server's handler may carry any id. */
    if (message && message->kind == MCP_REPLY && (!message->result || (is_success && message->id == exchange->id)))
        exchange->reply = g_steal_pointer(&message);
    else if (message && is_success)
        fail(error, ERROR_UNAVAILABLE, "it answered something that was not asked" MCP_NONSENSE_STEP);
    return exchange->reply || !is_success;
}

static void note_position(Request *request, const SseParser *events)
{
    const char *id = sse_last_id(events);
    if (id && strlen(id) <= MAX_ID && !mcp_is_stateless(request->exchange->version)) {
        g_free(request->last_event);
        request->last_event = g_strdup(id);
    }
    if (sse_retry_ms(events) >= 0)
        request->retry_ms = MAX(sse_retry_ms(events), LEAST_RETRY_MS);
}

/* One HTTP request. Any status is a success, and so is a stream that ends early but can be resumed. */
static bool transfer_once(Request *request, GError **error)
{
    McpExchange *exchange = request->exchange;
    g_auto(GStrv) headers = build_headers(request);
    const char *body = request->last_event ? NULL : exchange->text;
    HttpRequest spec = {.method = exchange->text ? NULL : "DELETE",
                        .url = request->http->base.server->url,
                        .headers = (const char *const *)headers,
                        .body = body,
                        .body_size = body ? strlen(body) : 0,
                        .never_resend = body && !mcp_is_repeatable(exchange),
                        .max_bytes = MCP_MAX_BYTES,
                        .idle_s = G_MAXINT};
    g_autoptr(HttpTransfer) transfer = http_start(&spec, error);
    if (!transfer)
        return false;
    g_autoptr(SseParser) events = sse_new(MCP_MAX_BYTES, on_event, request);
    g_autoptr(GError) broken = NULL;
    bool was_read = read_response(request, transfer, events, &broken, error);
    HttpProgress progress = http_progress(transfer);
    long status = exchange->status = progress.response->status;
    exchange->may_have_run |= (progress.bytes_sent > 0 || status) && status / 100 != 3 && status / 100 != 4;
    request->received += progress.response->body->len;
    g_free(request->challenge);
    request->challenge = g_strdup(http_header(progress.response, "www-authenticate"));
    note_position(request, events);
    if (was_read && broken && !exchange->reply && !(request->last_event && is_stream(progress.response)))
        return fail_take(error, &broken);
    return was_read && read_body(request, progress.response, error);
}

/* A 401 means that nothing ran, so any request may be sent again with a refreshed token. */
static bool transfer_signed(Request *request, GError **error)
{
    const McpServer *server = request->http->base.server;
    McpLogins *logins = request->http->logins;
    secret_free(request->token);
    request->token = g_strdup(server->token);
    if (!server->token && !mcp_login_token(logins, server, NULL, &request->token, request->wait, error))
        return false;
    if (!transfer_once(request, error))
        return false;
    if (request->exchange->status != 401 || server->token || !request->token)
        return true;
    g_clear_pointer(&request->exchange->reply, mcp_message_free);
    g_autoptr(Secret) refused = g_steal_pointer(&request->token);
    return mcp_login_token(logins, server, refused, &request->token, request->wait, error) &&
           (!request->token || transfer_once(request, error));
}

static bool fail_unauthorized(const Request *request, GError **error)
{
    const McpServer *server = request->http->base.server;
    long status = request->exchange->status;
    g_autofree char *problem = mcp_challenge_get(request->challenge, "error");
    bool is_too_narrow = g_strcmp0(problem, "insufficient_scope") == 0;
    if (status == 403 && !is_too_narrow)
        return fail(error, ERROR_PERMISSION_DENIED,
                    "it answered 403" NEXT_STEP "An admin can check what the server lets Thimble do.");
    if (server->token)
        return fail(error, ERROR_BAD_CREDENTIALS,
                    "%s" NEXT_STEP "An admin can add the server again, with another token and `--token-stdin`.",
                    is_too_narrow ? "its token does not allow this" : "it refused its token");
    if (!mcp_login_note_challenge(request->http->logins, server, request->challenge, request->wait, error))
        return false;
    return fail(error, ERROR_NOT_SIGNED_IN, "%s" MCP_SIGN_IN_STEP,
                is_too_narrow ? "its sign-in does not allow this" : "it asks for a sign-in or a token", server->name);
}

/* The standard says 404, and the official SDK's examples answer 400. */
static bool has_forgotten_us(const Request *request)
{
    const McpExchange *exchange = request->exchange;
    return request->http->session_id && (exchange->status == 404 || exchange->status == 400) &&
           !(exchange->reply && exchange->reply->code == MCP_BAD_PARAMS);
}

static bool check_status(const Request *request, GError **error)
{
    long status = request->exchange->status;
    if (status == 401 || status == 403)
        return fail_unauthorized(request, error);
    if (status == 429)
        return fail(error, ERROR_RATE_LIMITED, "it has had too many requests");
    if (has_forgotten_us(request)) {
        request->http->base.has_ended = true;
        return fail(error, ERROR_UNAVAILABLE, "it answered %ld, and no longer knows its session", status);
    }
    if (status / 100 == 3)
        return fail(error, ERROR_UNAVAILABLE,
                    "it answered with a redirect, which is not followed" NEXT_STEP
                    "An admin can add the server with its final address. A slash at the end may matter.");
    if ((status == 404 || status == 405) && g_str_has_suffix(request->http->base.server->url, "/sse"))
        return fail(error, ERROR_UNAVAILABLE,
                    "it answered %ld, and its address is one of the deprecated transport HTTP+SSE" NEXT_STEP
                    "Give its address for Streamable HTTP, which often ends in /mcp.",
                    status);
    return status / 100 == 2 || request->exchange->reply ||
           fail(error, ERROR_UNAVAILABLE, "it answered %ld" MCP_NONSENSE_STEP, status);
}

static bool send_message(McpTransport *transport, McpExchange *exchange, Wait wait, GError **error)
{
    Http *http = (Http *)transport;
    g_auto(Request) request = {.http = http, .exchange = exchange, .wait = wait, .retry_ms = DEFAULT_RETRY_MS};
    if (g_strcmp0(exchange->method, "notifications/initialized") == 0)
        http->version = g_strdup(exchange->version);
    while (transfer_signed(&request, error) && check_status(&request, error)) {
        if (exchange->reply || !exchange->id)
            return true;
        if (!request.last_event)
            return fail(error, ERROR_UNAVAILABLE, "its stream ended without an answer");
        if (request.received > MCP_MAX_BYTES)
            return fail(error, ERROR_TOO_LARGE, "it sent more than %d MiB without an answer", MCP_MAX_BYTES >> 20);
        if (!wait_sleep(request.retry_ms / 1000.0, wait, error))
            break;
    }
    return false;
}

static void close_session(McpTransport *transport, Wait wait)
{
    Http *http = (Http *)transport;
    g_auto(Request) request = {.http = http, .exchange = &(McpExchange){.version = http->version}, .wait = wait};
    /* A server that does not hear of it forgets the session by itself. */
    if (http->session_id && !transport->has_ended)
        transfer_signed(&request, NULL);
    g_free(http->session_id);
    g_free(http->version);
    g_free(http);
}

McpTransport *mcp_http_open(const McpServer *server, McpLogins *logins)
{
    static const McpTransportType type = {.send = send_message, .close = close_session};
    Http *http = g_new(Http, 1);
    *http = (Http){.base = {.type = &type, .server = server}, .logins = logins};
    secret_register(server->token);
    return &http->base;
}
