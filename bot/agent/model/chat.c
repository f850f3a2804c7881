/* Chat Completions, as OpenRouter, vLLM, llama.cpp, Ollama and OpenAI speak it. */
#include "base/http/url.h"
#include "base/json.h"
#include "base/text.h"
#include "bot/agent/model/protocol.h"

static json_t *text_block(const char *text)
{
    return json_pack("{s:s, s:s}", "type", "text", "text", text);
}

static json_t *image_block(const char *media_type, const char *base64)
{
    return json_pack("{s:s, s:{s:s+++}}", "type", "image_url", "image_url", "url", "data:", media_type, ";base64,",
                     base64);
}

static const BlockWriter writer = {text_block, image_block};

static json_t *write_assistant(const Model *model, const json_t *item)
{
    const json_t *parts = json_object_get(item, "parts");
    g_autofree char *text = parts_text(parts);
    json_t *calls = parts_have(parts, "call") ? json_array() : NULL;
    json_t *message =
        json_pack("{s:s, s:s?, s:o*}", "role", "assistant", "content", *text ? text : NULL, "tool_calls", calls);
    size_t index = 0;
    json_t *part = NULL;
    json_array_foreach (parts, index, part) {
        if (part_is(part, "reasoning"))
            json_object_update(message, protocol_native(model, item, part));
        else if (part_is(part, "call"))
            json_array_append_new(calls,
                                  json_pack("{s:O, s:s, s:{s:O, s:o}}", "id", json_object_get(part, "id"), "type",
                                            "function", "function", "name", json_object_get(part, "name"), "arguments",
                                            protocol_arguments(part)));
    }
    return message;
}

/* Makes one user message of the blocks, since many chat templates insist that roles alternate, and plain text of it
 * where it can, since some servers take nothing else. */
static void flush_user(json_t *messages, json_t *blocks)
{
    if (json_array_size(blocks) == 0)
        return;
    json_t *content = NULL;
    if (parts_have(blocks, "image_url")) {
        content = json_copy(blocks);
    } else {
        g_autofree char *text = parts_text(blocks);
        content = json_string(text);
    }
    json_array_append_new(messages, json_pack("{s:s, s:o}", "role", "user", "content", content));
    json_array_clear(blocks);
}

/* A tool message is text only, so its pictures join the user message that follows the results. */
static json_t *write_result(const Model *model, const json_t *item, json_t *user_blocks)
{
    const char *call = json_get_text(item, "call", "");
    bool has_images = json_array_size(json_object_get(item, "images")) > 0;
    if (has_images && model->sees_images) {
        g_autofree char *caption = g_strdup_printf("Pictures from the tool call %s:", call);
        json_array_append_new(user_blocks, text_block(caption));
        protocol_add_images(model, item, &writer, user_blocks);
    }
    return json_pack("{s:s, s:s, s:s+}", "role", "tool", "tool_call_id", call, "content", protocol_text(item),
                     has_images && !model->sees_images ? "\n[It made a picture, which you cannot be shown.]" : "");
}

static json_t *write_messages(const Model *model, const ModelRequest *request)
{
    json_t *messages = json_pack("[{s:s, s:s}]", "role", "system", "content", request->system);
    json_auto_t *user_blocks = json_array();
    size_t index = 0;
    json_t *item = NULL;
    json_array_foreach (request->items, index, item) {
        if (item_is(item, "assistant")) {
            flush_user(messages, user_blocks);
            json_array_append_new(messages, write_assistant(model, item));
        } else if (item_is(item, "tool")) {
            json_array_append_new(messages, write_result(model, item, user_blocks));
        } else {
            protocol_add_content(model, item, &writer, user_blocks);
        }
    }
    flush_user(messages, user_blocks);
    return messages;
}

static void mark_cached(json_t *message)
{
    const char *text = json_get_text(message, "content", NULL);
    if (text)
        json_object_set_new(message, "content", json_pack("[o]", text_block(text)));
    protocol_mark_cached(array_last(json_object_get(message, "content")));
}

/* OpenAI's reasoning models refuse the old name, and Ollama ignores the new one. */
static const char *output_limit_name(const Model *model)
{
    g_autoptr(Url) url = url_parse(model->url, NULL);
    bool openai =
        url && (g_str_has_suffix(url->host, ".openai.com") || g_str_has_suffix(url->host, ".openai.azure.com"));
    return openai ? "max_completion_tokens" : "max_tokens";
}

static json_t *write_request(const Model *model, const ModelRequest *request)
{
    json_t *messages = write_messages(model, request);
    /* Claude behind a gateway caches only what is marked. */
    if (request->cache_key && g_str_has_prefix(model->id, "anthropic/")) {
        mark_cached(json_array_get(messages, 0));
        mark_cached(array_last(messages));
    }
    json_t *tools = json_array_size(request->tools) ? json_array() : NULL;
    size_t index = 0;
    json_t *tool = NULL;
    json_array_foreach (request->tools, index, tool)
        json_array_append_new(tools, json_pack("{s:s, s:O}", "type", "function", "function", tool));
    return json_pack("{s:s, s:b, s:{s:b}, s:I, s:s*, s:o*, s:o}", "model", model->id, "stream", true, "stream_options",
                     "include_usage", true, output_limit_name(model), (json_int_t)model->output_tokens,
                     "reasoning_effort", model->effort, "tools", tools, "messages", messages);
}

/* Reasoning goes first whenever it arrives: a gateway may send its signature after the calls. */
static Piece *reasoning_piece(PartialReply *partial)
{
    Piece *piece = partial_reply_find(partial, PIECE_REASONING, 0);
    if (piece)
        return piece;
    piece = partial_reply_add(partial, PIECE_REASONING, 0);
    piece->native = json_object();
    g_ptr_array_insert(partial->pieces, 0, g_ptr_array_steal_index(partial->pieces, partial->pieces->len - 1));
    return piece;
}

/* OpenRouter streams one block of reasoning as many pieces with the same type and index. */
static void join_detail(Piece *piece, json_t *detail)
{
    if (!json_object_get(piece->native, "reasoning_details"))
        json_object_set_new(piece->native, "reasoning_details", json_array());
    json_t *details = json_object_get(piece->native, "reasoning_details");
    json_t *last = array_last(details);
    const char *type = json_get_text(detail, "type", "");
    const char *member = g_str_equal(type, "reasoning.summary") ? "summary" : "text";
    if (!last || g_str_equal(type, "reasoning.encrypted") || !g_str_equal(type, json_get_text(last, "type", "")) ||
        json_get_int(last, "index", 0) != json_get_int(detail, "index", 0) ||
        !text_is_empty(json_get_text(last, "signature", NULL))) {
        piece_end_joining(piece);
        json_array_append(details, detail);
        return;
    }
    piece_join(piece, last, member, json_get_text(detail, member, ""));
    json_object_update(last, detail);
}

static void read_reasoning(PartialReply *partial, const json_t *delta)
{
    const char *member = json_get_text(delta, "reasoning_content", NULL) ? "reasoning_content" : "reasoning";
    const char *more = json_get_text(delta, member, "");
    if (*more) {
        Piece *piece = reasoning_piece(partial);
        piece->native_text = member;
        g_string_append(piece->text, more);
    }
    size_t index = 0;
    json_t *detail = NULL;
    json_array_foreach (json_object_get(delta, "reasoning_details"), index, detail)
        join_detail(reasoning_piece(partial), detail);
}

/* Some servers give every call index 0, some give each fragment a fresh id, and some give neither. */
static bool starts_another_call(Piece *piece, const json_t *fragment, const char *name)
{
    const char *id = json_get_text(fragment, "id", "");
    if (!*name || !piece->name)
        return false;
    return *id ? g_strcmp0(id, piece->id) != 0 : piece_is_whole(piece);
}

static void read_call(PartialReply *partial, const json_t *fragment)
{
    const json_t *function = json_object_get(fragment, "function");
    const char *name = json_get_text(function, "name", "");
    int64_t index = json_get_int(fragment, "index", 0);
    Piece *piece = partial_reply_find(partial, PIECE_CALL, index);
    if (!piece || starts_another_call(piece, fragment, name))
        piece = partial_reply_add(partial, PIECE_CALL, index);
    if (!piece->id)
        piece->id = g_strdup(json_get_text(fragment, "id", NULL));
    if (!piece->name && *name)
        piece->name = g_strdup(name);
    const json_t *arguments = json_object_get(function, "arguments");
    g_autofree char *formatted = json_is_object(arguments) ? json_format(arguments) : NULL;
    g_string_append(piece->text, formatted ? formatted : json_get_text(function, "arguments", ""));
}

static void read_delta(PartialReply *partial, const json_t *delta)
{
    const char *text = json_get_text(delta, "content", "");
    if (*text) {
        Piece *piece = partial_reply_find(partial, PIECE_TEXT, 0);
        g_string_append((piece ? piece : partial_reply_add(partial, PIECE_TEXT, 0))->text, text);
    }
    g_string_append(partial->refusal, json_get_text(delta, "refusal", ""));
    read_reasoning(partial, delta);
    size_t index = 0;
    json_t *fragment = NULL;
    json_array_foreach (json_object_get(delta, "tool_calls"), index, fragment)
        if (partial->pieces->len <= REPLY_MAX_PIECES)
            read_call(partial, fragment);
}

static void read_event(PartialReply *partial, json_t *event)
{
    json_t *choice = json_array_get(json_object_get(event, "choices"), 0);
    const json_t *fault = json_object_get(event, "error");
    const char *reason = json_get_text(choice, "finish_reason", "");
    partial_reply_count_openai(partial, json_object_get(event, "usage"), "prompt_tokens", "completion_tokens");
    read_delta(partial, json_object_get(choice, "delta"));
    if (fault && !json_is_null(fault))
        partial_reply_set_fault(partial, event);
    else if (g_str_equal(reason, "error"))
        partial_reply_set_fault(partial, choice);
    else if (g_str_equal(reason, "length"))
        partial->state = REPLY_CUT_OFF;
    else if (g_str_equal(reason, "content_filter") || (*reason && partial->refusal->len))
        partial->state = REPLY_REFUSED;
    else if (*reason && partial->state == REPLY_OPEN)
        partial->state = REPLY_FINISHED;
}

const Protocol chat_protocol = {
    .name = "chat",
    .path = "/chat/completions",
    .key_header = "Authorization: Bearer ",
    .key_source = "from whoever runs the server at THIMBLE_MODEL_URL",
    .write_request = write_request,
    .read_event = read_event,
};
