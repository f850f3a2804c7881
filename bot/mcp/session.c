#include "bot/mcp/session.h"

#include <inttypes.h>

#include "base/error.h"
#include "base/json.h"
#include "base/lock.h"
#include "bot/mcp/masking.h"

#define META "io.modelcontextprotocol/"
#define SILENT_PROBE_S 2
enum { MAX_ROUNDS = 8 };

static const char *const handshake_versions[] = {MCP_HANDSHAKE_VERSION, "2025-06-18", "2025-03-26", "2024-11-05", NULL};

struct McpSession {
    McpTransport *transport;
    const char *version;
    atomic_int_fast64_t last_id;
    pthread_mutex_t lock;
    GArray *abandoned; /* of ids; under the lock */
};

static void exchange_clear(McpExchange *exchange)
{
    g_clear_pointer(&exchange->reply, mcp_message_free);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(McpExchange, exchange_clear)

McpSession *mcp_session_new_take(McpTransport *transport)
{
    McpSession *session = g_new(McpSession, 1);
    *session = (McpSession){.transport = transport,
                            .lock = PTHREAD_MUTEX_INITIALIZER,
                            .abandoned = g_array_new(FALSE, FALSE, sizeof(int64_t))};
    return session;
}

void mcp_session_close(McpSession *session, Wait wait)
{
    session->transport->type->close(session->transport, wait);
    g_array_unref(session->abandoned);
    g_free(session);
}

bool mcp_session_has_ended(const McpSession *session)
{
    return session->transport->has_ended;
}

static bool is_stdio(const McpSession *session)
{
    return session->transport->type->restart != NULL;
}

char *mcp_session_take_blocked(McpSession *session)
{
    return is_stdio(session) ? session->transport->type->take_blocked(session->transport) : NULL;
}

static json_t *client_info(void)
{
    return json_pack("{ss ss}", "name", "thimble", "version", THIMBLE_VERSION);
}

static bool send_message(McpSession *session, McpExchange *exchange, const json_t *params, Wait wait, GError **error)
{
    json_auto_t *whole = params ? json_copy((json_t *)params) : json_object();
    if (mcp_is_stateless(session->version))
        json_object_set_new(whole, "_meta",
                            json_pack("{ss s{} so}", META "protocolVersion", session->version,
                                      META "clientCapabilities", META "clientInfo", client_info()));
    g_autofree char *text = mcp_format_request(exchange->id, exchange->method, whole);
    exchange->text = text;
    exchange->version = session->version;
    bool sent = session->transport->type->send(session->transport, exchange, wait, error);
    exchange->text = NULL;
    return sent;
}

static bool ask(McpSession *session, McpExchange *exchange, const json_t *params, Wait wait, GError **error)
{
    exchange->id = ++session->last_id;
    return send_message(session, exchange, params, wait, error);
}

static bool fail_reply(const McpSession *session, const McpMessage *reply, GError **error)
{
    g_autofree char *reason = mcp_quote(session->transport->server, reply->reason);
    bool is_ours = reply->code == MCP_BAD_PARAMS || reply->code == MCP_UNKNOWN_METHOD;
    return fail(error, is_ours ? ERROR_INVALID : ERROR_UNAVAILABLE, "it answered with the error %" PRId64 ": %s",
                reply->code, reason);
}

static bool fail_version(const McpSession *session, const json_t *offered, GError **error)
{
    g_autofree char *text = offered ? json_format(offered) : g_strdup("none");
    g_autofree char *shown = mcp_quote(session->transport->server, text);
    return fail(error, ERROR_UNAVAILABLE,
                "it speaks no revision of MCP that Thimble knows, and names %s" MCP_NONSENSE_STEP, shown);
}

static bool initialize(McpSession *session, Wait wait, GError **error)
{
    json_auto_t *params =
        json_pack("{ss s{} so}", "protocolVersion", MCP_HANDSHAKE_VERSION, "capabilities", "clientInfo", client_info());
    g_auto(McpExchange) exchange = {.method = "initialize"};
    session->version = NULL;
    if (!ask(session, &exchange, params, wait, error))
        return false;
    const json_t *result = exchange.reply->result;
    if (!result)
        return fail_reply(session, exchange.reply, error);
    for (const char *const *known = handshake_versions; *known; known++)
        if (g_str_equal(*known, json_get_text(result, "protocolVersion", "")))
            session->version = *known;
    if (!session->version)
        return fail_version(session, json_object_get(result, "protocolVersion"), error);
    return send_message(session, &(McpExchange){.method = "notifications/initialized"}, NULL, wait, error);
}

typedef enum { PROBE_FAILED, PROBE_STATELESS, PROBE_HANDSHAKE, PROBE_AGAIN } Probe;

static Probe judge_discovery(const McpSession *session, const McpMessage *reply, GError **error)
{
    if (reply->code == MCP_HEADER_MISMATCH || reply->code == MCP_MISSING_CAPABILITY)
        return fail_reply(session, reply, error), PROBE_FAILED;
    const json_t *offered = reply->code == MCP_UNSUPPORTED_VERSION
                                ? json_object_get(reply->data, "supported")
                                : json_object_get(reply->result, "supportedVersions");
    if (json_array_has_text(offered, MCP_STATELESS_VERSION))
        return reply->result ? PROBE_STATELESS : PROBE_AGAIN;
    for (const char *const *known = handshake_versions; *known; known++)
        if (!json_array_size(offered) || json_array_has_text(offered, *known))
            return PROBE_HANDSHAKE;
    return fail_version(session, offered, error), PROBE_FAILED;
}

/* Servers of the old style refuse an unknown method in many ways. Over HTTP, any answer but a known refusal counts. */
static Probe probe(McpSession *session, Wait wait, GError **error)
{
    g_auto(McpExchange) exchange = {.method = "server/discover"};
    g_autoptr(GError) cause = NULL;
    session->version = MCP_STATELESS_VERSION;
    if (ask(session, &exchange, NULL, wait, &cause))
        return judge_discovery(session, exchange.reply, error);
    if (exchange.status && error_is(cause, ERROR_UNAVAILABLE))
        return PROBE_HANDSHAKE;
    return fail_take(error, &cause), PROBE_FAILED;
}

static bool follow_probe(McpSession *session, Probe found, Wait wait, GError **error)
{
    if (found == PROBE_AGAIN && (found = probe(session, wait, error)) == PROBE_AGAIN)
        return fail(error, ERROR_UNAVAILABLE, "it refuses the revision of MCP that it asks for" MCP_NONSENSE_STEP);
    return found == PROBE_STATELESS || (found == PROBE_HANDSHAKE && initialize(session, wait, error));
}

/* On stdio, a server of the old style may also ignore the probe, or exit at it. */
static bool begin_stdio(McpSession *session, Wait wait, GError **error)
{
    McpTransport *transport = session->transport;
    g_autoptr(GError) cause = NULL;
    Probe found = probe(session, wait_within(wait, SILENT_PROBE_S), &cause);
    if (found != PROBE_FAILED)
        return follow_probe(session, found, wait, error);
    if (error_is(cause, ERROR_TIMED_OUT)) {
        g_clear_error(&cause);
        if (initialize(session, wait, &cause))
            return true;
        /* It may only have been slow to start, and speak the new style alone. */
        if (!transport->has_ended && probe(session, wait, NULL) == PROBE_STATELESS)
            return true;
    }
    if (!transport->has_ended || !error_is(cause, ERROR_UNAVAILABLE))
        return fail_take(error, &cause);
    return transport->type->restart(transport, wait, error) && initialize(session, wait, error);
}

bool mcp_session_begin(McpSession *session, Wait wait, GError **error)
{
    return is_stdio(session) ? begin_stdio(session, wait, error)
                             : follow_probe(session, probe(session, wait, error), wait, error);
}

static void abandon(McpSession *session, const McpExchange *exchange, const GError *cause)
{
    /* A process that is stuck would hold up every later call. */
    if (is_stdio(session) && error_is(cause, ERROR_TIMED_OUT))
        session->transport->has_ended = true;
    /* In the new style over HTTP, closing the stream has cancelled it. */
    if (!exchange->may_have_run || !(is_stdio(session) || !mcp_is_stateless(session->version)))
        return;
    HOLD(&session->lock);
    g_array_append_val(session->abandoned, exchange->id);
}

static json_t *request_once(McpSession *session, McpRequest *request, const json_t *params, Wait wait, GError **error)
{
    g_auto(McpExchange) exchange = {
        .method = request->method, .tool = request->tool, .arguments = json_object_get(params, "arguments")};
    g_autoptr(GError) cause = NULL;
    bool was_answered = ask(session, &exchange, params, wait, &cause);
    request->may_have_run |= exchange.may_have_run;
    /* The server may have been replaced by one that speaks the other style. */
    if ((exchange.status == 400 || exchange.status == 404) && !(was_answered && exchange.reply->code == MCP_BAD_PARAMS))
        session->transport->has_ended = true;
    if (!was_answered) {
        abandon(session, &exchange, cause);
        return or_null(fail_take(error, &cause));
    }
    request->was_answered = !exchange.reply->result;
    return json_incref((json_t *)exchange.reply->result) ?: or_null(fail_reply(session, exchange.reply, error));
}

/* Nobody is there to answer a server's questions, so each is declined. */
static json_t *params_for_next_round(const McpRequest *request, const json_t *result, GError **error)
{
    json_auto_t *params = json_copy((json_t *)request->params), *responses = json_object();
    const char *key;
    json_t *wanted;
    json_object_foreach (json_object_get(result, "inputRequests"), key, wanted) {
        if (!g_str_equal(json_get_text(wanted, "method", ""), "elicitation/create"))
            return or_null(fail(error, ERROR_UNAVAILABLE,
                                "it asks for something that Thimble does not offer" NEXT_STEP
                                "Do it without this tool."));
        json_object_set_new(responses, key, json_pack("{ss}", "action", "decline"));
    }
    if (json_object_size(responses) > 0)
        json_object_set(params, "inputResponses", responses);
    if (json_object_get(result, "requestState"))
        json_object_set(params, "requestState", json_object_get(result, "requestState"));
    return json_steal(&params);
}

json_t *mcp_session_request(McpSession *session, McpRequest *request, Wait wait, GError **error)
{
    json_auto_t *params = json_incref((json_t *)request->params);
    for (int round = 0; round < MAX_ROUNDS; round++) {
        json_auto_t *result = request_once(session, request, params, wait, error);
        const char *type = json_get_text(result, "resultType", "complete");
        if (g_str_equal(type, "complete"))
            return json_steal(&result);
        if (!g_str_equal(type, "input_required"))
            return or_null(fail(error, ERROR_UNAVAILABLE, "its result is of an unknown kind" MCP_NONSENSE_STEP));
        json_decref(params);
        if (!(params = params_for_next_round(request, result, error)))
            return NULL;
    }
    request->was_answered = true;
    return or_null(
        fail(error, ERROR_UNAVAILABLE, "it asked for the request %d times without finishing it", MAX_ROUNDS));
}

bool mcp_session_owes_cancels(McpSession *session)
{
    HOLD(&session->lock);
    return session->abandoned->len > 0;
}

static int64_t *take_abandoned(McpSession *session, gsize *count)
{
    HOLD(&session->lock);
    return g_array_steal(session->abandoned, count);
}

void mcp_session_send_cancels(McpSession *session, Wait wait)
{
    gsize count = 0;
    g_autofree int64_t *ids = take_abandoned(session, &count);
    for (gsize i = 0; i < count; i++) {
        json_auto_t *params = json_pack("{sI}", "requestId", (json_int_t)ids[i]);
        send_message(session, &(McpExchange){.method = "notifications/cancelled"}, params, wait, NULL);
    }
}
