#include "bot/mcp/message.h"

#include "base/error.h"
#include "base/json.h"
#include "base/json_escapes.h"

static int64_t read_id(const json_t *id)
{
    if (!id || json_is_null(id))
        return 0;
    return json_integer_value(id) > 0 ? json_integer_value(id) : -1;
}

static bool read_reply(McpMessage *message)
{
    const json_t *result = json_object_get(message->whole, "result");
    const json_t *problem = json_object_get(message->whole, "error");
    message->kind = MCP_REPLY;
    message->id = read_id(json_object_get(message->whole, "id"));
    if (!json_is_object(problem)) {
        message->result = result;
        return json_is_object(result) && message->id != 0;
    }
    message->code = json_get_int(problem, "code", 0);
    message->reason = json_get_text(problem, "message", "");
    message->data = json_object_get(problem, "data");
    return json_is_integer(json_object_get(problem, "code"));
}

static bool read_message(McpMessage *message)
{
    if (!g_str_equal(json_get_text(message->whole, "jsonrpc", ""), "2.0"))
        return false;
    if (!json_get_text(message->whole, "method", NULL))
        return read_reply(message);
    const json_t *id = json_object_get(message->whole, "id");
    message->kind = json_is_string(id) || json_is_number(id) ? MCP_REQUEST : MCP_NOTIFICATION;
    return true;
}

McpMessage *mcp_message_parse(const char *text, size_t size, GError **error)
{
    g_autoptr(GError) cause = NULL;
    g_autoptr(McpMessage) message = g_new0(McpMessage, 1);
    message->whole = json_parse_foreign(text, size, &cause);
    if (error_is(cause, ERROR_TOO_LARGE))
        return or_null(fail_take(error, &cause));
    /* The parser's own error would quote the text, which may hold half of a credential. */
    if (!read_message(message))
        return or_null(fail(error, ERROR_UNAVAILABLE, "its answer is not %s" MCP_NONSENSE_STEP,
                            message->whole ? "a JSON-RPC message" : "JSON"));
    return g_steal_pointer(&message);
}

void mcp_message_free(McpMessage *message)
{
    if (message)
        json_decref(message->whole);
    g_free(message);
}

char *mcp_format_request(int64_t id, const char *method, const json_t *params)
{
    json_auto_t *request = json_pack("{ss so* ss sO*}", "jsonrpc", "2.0", "id", id ? json_integer(id) : NULL, "method",
                                     method, "params", params);
    return json_format(request);
}

char *mcp_format_answer(const McpMessage *request)
{
    json_auto_t *answer = json_pack("{ss sO}", "jsonrpc", "2.0", "id", json_object_get(request->whole, "id"));
    if (g_str_equal(json_get_text(request->whole, "method", ""), "ping"))
        json_object_set_new(answer, "result", json_object());
    else
        json_object_set_new(answer, "error",
                            json_pack("{si ss}", "code", MCP_UNKNOWN_METHOD, "message", "Method not found"));
    return json_format(answer);
}
