/* Anthropic's Messages. */
#include "base/json.h"
#include "base/text.h"
#include "bot/agent/model/protocol.h"
#include "bot/agent/model/providers.h"
#include "bot/config/headers.h"

enum { MAX_MODEL_ID_BYTES = 100, MAX_ATTEMPTS = 16 };

static json_t *text_block(const char *text)
{
    return json_pack("{s:s, s:s}", "type", "text", "text", text);
}

static json_t *image_block(const char *media_type, const char *base64)
{
    return json_pack("{s:s, s:{s:s, s:s, s:s}}", "type", "image", "source", "type", "base64", "media_type", media_type,
                     "data", base64);
}

static const BlockWriter writer = {text_block, image_block};

static json_t *result_block(const Model *model, const json_t *item)
{
    json_t *content = json_array();
    /* An error result may hold no image. Its text still says that it failed. */
    bool is_error = protocol_add_content(model, item, &writer, content) == 0 && json_get_bool(item, "failed", false);
    return json_pack("{s:s, s:s, s:o, s:b}", "type", "tool_result", "tool_use_id", json_get_text(item, "call", ""),
                     "content", content, "is_error", is_error);
}

static void add_parts(const Model *model, const json_t *item, json_t *blocks)
{
    size_t index = 0;
    json_t *part = NULL;
    json_array_foreach (json_object_get(item, "parts"), index, part) {
        json_t *native = protocol_native(model, item, part);
        if (part_is(part, "text"))
            json_array_append_new(blocks, text_block(protocol_text(part)));
        else if (part_is(part, "call"))
            json_array_append_new(blocks, json_pack("{s:s, s:O, s:O, s:O}", "type", "tool_use", "id",
                                                    json_object_get(part, "id"), "name", json_object_get(part, "name"),
                                                    "input", json_object_get(part, "args")));
        else if (native && (model->falls_back || !part_is(native, "fallback")))
            json_array_append(blocks, native);
    }
}

/* The content of the last message if it has this role, else that of a new one. */
static json_t *content_for(json_t *messages, const char *role)
{
    if (!item_is(array_last(messages), role))
        json_array_append_new(messages, json_pack("{s:s, s:[]}", "role", role, "content"));
    return json_object_get(array_last(messages), "content");
}

static json_t *write_messages(const Model *model, const json_t *items)
{
    json_t *messages = json_array();
    size_t index = 0;
    json_t *item = NULL;
    json_array_foreach (items, index, item) {
        if (item_is(item, "assistant"))
            add_parts(model, item, content_for(messages, "assistant"));
        else if (item_is(item, "tool"))
            json_array_append_new(content_for(messages, "user"), result_block(model, item));
        else
            protocol_add_content(model, item, &writer, content_for(messages, "user"));
    }
    return messages;
}

static bool has_long_argument(const json_t *schema)
{
    static const char *const names[] = {"content", "new", "files", "code", "command", "body"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        if (json_object_get(json_object_get(schema, "properties"), names[i]))
            return true;
    return false;
}

static json_t *write_tool(const Model *model, const json_t *tool)
{
    json_t *schema = json_object_get(tool, "parameters");
    /* Otherwise the server is silent until the argument is whole, which may take longer than model_idle_s. */
    bool is_eager = has_long_argument(schema) && !(model->quirks & QUIRK_NO_EAGER_INPUT);
    return json_pack("{s:O, s:O, s:O, s:o*}", "name", json_object_get(tool, "name"), "description",
                     json_object_get(tool, "description"), "input_schema", schema, "eager_input_streaming",
                     is_eager ? json_true() : NULL);
}

/* The system prompt is shared by every thread. The previous request's end is marked too, because the cache looks back
 * only 20 blocks and a step with many calls has more. People and tests often take over five minutes, and one miss costs
 * more than keeping everything for an hour. */
static void mark_cached(const Model *model, json_t *body)
{
    const char *ttl = model->quirks & QUIRK_NO_CACHE_TTL ? NULL : "1h";
    json_t *messages = json_object_get(body, "messages");
    json_t *previous = json_array_get(messages, json_array_size(messages) - 3);
    protocol_mark_cached(array_last(json_object_get(body, "system")), ttl);
    protocol_mark_cached(array_last(json_object_get(previous, "content")), ttl);
    protocol_mark_cached(array_last(json_object_get(array_last(messages), "content")), ttl);
}

static void ask_for_thinking(const Model *model, json_t *body)
{
    if (!model->effort || g_str_equal(model->effort, "none") || model->quirks & QUIRK_NO_EFFORT)
        return;
    const char *effort = g_str_equal(model->effort, "minimal") ? "low" : model->effort;
    /* Without a summary the stream is silent for as long as the model thinks. */
    json_object_set_new(body, "thinking", json_pack("{s:s, s:s}", "type", "adaptive", "display", "summarized"));
    json_object_set_new(body, "output_config", json_pack("{s:s}", "effort", effort));
}

static json_t *write_request(const Model *model, const ModelRequest *request)
{
    json_t *tools = json_array_size(request->tools) ? json_array() : NULL;
    for (size_t i = 0; i < json_array_size(request->tools); i++)
        json_array_append_new(tools, write_tool(model, json_array_get(request->tools, i)));
    bool is_vertex = model->quirks & QUIRK_VERTEX;
    json_t *body =
        json_pack("{s:s, s:I, s:b, s:s*, s:[o], s:o*, s:o}", is_vertex ? "anthropic_version" : "model",
                  is_vertex ? "vertex-2023-10-16" : model->id, "max_tokens", (json_int_t)model->output_tokens, "stream",
                  true, "fallbacks", model->falls_back ? "default" : NULL, "system", text_block(request->system),
                  "tools", tools, "messages", write_messages(model, request->items));
    ask_for_thinking(model, body);
    if (request->cache_key && !(model->quirks & QUIRK_NO_CACHE_MARKS))
        mark_cached(model, body);
    return body;
}

static void add_headers(const Model *model, json_t *headers)
{
    if (!(model->quirks & QUIRK_VERTEX) && !json_object_get(headers, "anthropic-version"))
        headers_append(headers, "anthropic-version", "2023-06-01");
    if (model->falls_back)
        headers_append(headers, "anthropic-beta", "server-side-fallback-2026-07-01");
}

static void name_fallback(PartialReply *partial, const json_t *hop)
{
    g_free(partial->fallback);
    partial->fallback = text_one_line(json_get_text(hop, "model", "unnamed"), MAX_MODEL_ID_BYTES);
}

/* Of the model that declined only the text counts. Its calls must not run, and its thinking may not go back. */
static void hand_over(PartialReply *partial, int64_t index, json_t *block)
{
    for (unsigned i = partial->pieces->len; i-- > 0;) {
        const Piece *piece = partial->pieces->pdata[i];
        if (piece->kind != PIECE_TEXT && !part_is(piece->native, "fallback"))
            g_ptr_array_remove_index(partial->pieces, i);
    }
    partial_reply_add(partial, PIECE_REASONING, index)->native = json_incref(block);
    name_fallback(partial, json_object_get(block, "to"));
}

static void start_block(PartialReply *partial, int64_t index, json_t *block)
{
    const char *type = json_get_text(block, "type", "");
    if (g_str_equal(type, "text")) {
        g_string_assign(partial_reply_add(partial, PIECE_TEXT, index)->text, json_get_text(block, "text", ""));
    } else if (g_str_equal(type, "tool_use")) {
        Piece *piece = partial_reply_add(partial, PIECE_CALL, index);
        piece->id = g_strdup(json_get_text(block, "id", NULL));
        piece->name = g_strdup(json_get_text(block, "name", NULL));
    } else if (g_str_equal(type, "thinking") || g_str_equal(type, "redacted_thinking")) {
        Piece *piece = partial_reply_add(partial, PIECE_REASONING, index);
        piece->native = json_incref(block);
        piece->native_text = g_str_equal(type, "thinking") ? "thinking" : NULL;
        g_string_assign(piece->text, json_get_text(block, "thinking", ""));
    } else if (g_str_equal(type, "fallback")) {
        hand_over(partial, index, block);
    }
}

static void extend_block(PartialReply *partial, int64_t index, const json_t *delta)
{
    static const struct {
        const char *member;
        PieceKind kind;
    } appended[] = {{"text", PIECE_TEXT}, {"partial_json", PIECE_CALL}, {"thinking", PIECE_REASONING}};
    for (size_t i = 0; i < G_N_ELEMENTS(appended); i++) {
        const char *more = json_get_text(delta, appended[i].member, NULL);
        Piece *piece = more ? partial_reply_find(partial, appended[i].kind, index) : NULL;
        if (piece)
            g_string_append(piece->text, more);
    }
    const char *signature = json_get_text(delta, "signature", NULL);
    Piece *signed_piece = signature ? partial_reply_find(partial, PIECE_REASONING, index) : NULL;
    if (signed_piece)
        json_object_set_new(signed_piece->native, "signature", json_string(signature));
}

void anthropic_count(const json_t *reported, Usage *usage, int64_t *hour_tokens)
{
    partial_reply_count(&usage->input_tokens, reported, "input_tokens");
    partial_reply_count(&usage->cache_read_tokens, reported, "cache_read_input_tokens");
    partial_reply_count(&usage->cache_write_tokens, reported, "cache_creation_input_tokens");
    partial_reply_count(&usage->output_tokens, reported, "output_tokens");
    partial_reply_count(hour_tokens, json_object_get(reported, "cache_creation"), "ephemeral_1h_input_tokens");
}

/* These are running totals. A conversation that has fallen back may stay with that model, and only this says so. */
static void count(PartialReply *partial, const json_t *usage)
{
    anthropic_count(usage, &partial->usage, &partial->hour_tokens);
    json_t *attempts = json_object_get(usage, "iterations");
    if (!part_is(array_last(attempts), "fallback_message") || json_array_size(attempts) > MAX_ATTEMPTS)
        return;
    name_fallback(partial, array_last(attempts));
    anthropic_count(array_last(attempts), &partial->usage, &partial->hour_tokens);
    json_decref(partial->attempts);
    partial->attempts = json_incref(attempts);
}

static void read_stop_reason(PartialReply *partial, const json_t *delta)
{
    static const struct {
        const char *reason;
        PartialReplyState state;
    } endings[] = {
        {"max_tokens", REPLY_CUT_OFF},
        {"schema_enforcement_failed", REPLY_CUT_OFF},
        {"model_context_window_exceeded", REPLY_OVERFLOWED},
        {"refusal", REPLY_REFUSED},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(endings); i++)
        if (g_str_equal(endings[i].reason, json_get_text(delta, "stop_reason", "")))
            partial->state = endings[i].state;
    partial_reply_set_reason(partial, json_get_text(delta, "stop_reason", ""));
    const json_t *details = json_object_get(delta, "stop_details");
    g_string_append(partial->refusal, json_get_text(details, "explanation", json_get_text(details, "category", "")));
}

static void read_event(PartialReply *partial, json_t *event)
{
    const char *type = json_get_text(event, "type", "");
    int64_t index = json_get_int(event, "index", 0);
    if (g_str_equal(type, "message_start")) {
        count(partial, json_object_get(json_object_get(event, "message"), "usage"));
    } else if (g_str_equal(type, "content_block_start")) {
        start_block(partial, index, json_object_get(event, "content_block"));
    } else if (g_str_equal(type, "content_block_delta")) {
        extend_block(partial, index, json_object_get(event, "delta"));
    } else if (g_str_equal(type, "message_delta")) {
        count(partial, json_object_get(event, "usage"));
        read_stop_reason(partial, json_object_get(event, "delta"));
    } else if (g_str_equal(type, "message_stop")) {
        partial->state = partial->state == REPLY_OPEN ? REPLY_FINISHED : partial->state;
        partial->closed = true;
    } else if (g_str_equal(type, "error")) {
        partial_reply_set_fault(partial, event);
    }
}

const Protocol anthropic_protocol = {
    .name = "anthropic",
    .default_url = "https://api.anthropic.com/v1",
    .path = "/messages",
    .key_header = "x-api-key",
    .key_source = "at https://console.anthropic.com/settings/keys",
    .write_request = write_request,
    .read_event = read_event,
    .add_headers = add_headers,
};
