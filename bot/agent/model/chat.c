/* Chat Completions, as most servers speak it. chat_reply.c reads the replies. */
#include "base/json.h"
#include "bot/agent/model/chat_reply.h"
#include "bot/agent/model/protocol.h"
#include "bot/agent/model/providers.h"

enum { SHORT_ID_BYTES = 9 };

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

static char *call_id(const Model *model, const char *id)
{
    if (!(model->quirks & QUIRK_SHORT_CALL_IDS))
        return g_strdup(id);
    g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, id, -1);
    return g_strndup(hash, SHORT_ID_BYTES);
}

static json_t *write_call(const Model *model, const json_t *item, const json_t *part, bool is_first)
{
    g_autofree char *id = call_id(model, json_get_text(part, "id", ""));
    json_t *call = json_pack("{s:s, s:s, s:{s:O, s:o}}", "id", id, "type", "function", "function", "name",
                             json_object_get(part, "name"), "arguments", protocol_arguments(part));
    json_t *native = protocol_native(model, item, part);
    json_object_update(call, native);
    /* Google's own stand-in for the signature of a call that another model made, or that a summary has moved. */
    if (!native && is_first && model->quirks & QUIRK_SIGNED_CALLS)
        json_object_set_new(call, "extra_content",
                            json_pack("{s:{s:s}}", "google", "thought_signature", "skip_thought_signature_validator"));
    return call;
}

/* Reasoning that came as a part of the content goes back as one. */
static void move_thinking_into_content(json_t *message, const char *text)
{
    const char *thinking = json_get_text(message, "thinking", NULL);
    if (!thinking)
        return;
    json_t *content = json_pack("[{s:s, s:[o]}]", "type", "thinking", "thinking", text_block(thinking));
    if (*text)
        json_array_append_new(content, text_block(text));
    json_object_set_new(message, "content", content);
    json_object_del(message, "thinking");
}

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
            json_array_append_new(calls, write_call(model, item, part, json_array_size(calls) == 0));
    }
    move_thinking_into_content(message, text);
    return message;
}

/* Makes one user message of the blocks, since many chat templates insist that roles alternate, and plain text of it
 * where it can, since some servers take nothing else. */
static void flush_user(const Model *model, json_t *messages, json_t *blocks)
{
    if (json_array_size(blocks) == 0)
        return;
    if (model->quirks & QUIRK_NO_USER_AFTER_TOOL && item_is(array_last(messages), "tool"))
        json_array_append_new(messages, json_pack("{s:s, s:s}", "role", "assistant", "content", "One moment."));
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
    g_autofree char *call = call_id(model, json_get_text(item, "call", ""));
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
            flush_user(model, messages, user_blocks);
            json_array_append_new(messages, write_assistant(model, item));
        } else if (item_is(item, "tool")) {
            json_array_append_new(messages, write_result(model, item, user_blocks));
        } else {
            protocol_add_content(model, item, &writer, user_blocks);
        }
    }
    flush_user(model, messages, user_blocks);
    return messages;
}

static void mark_cached(json_t *message)
{
    const char *text = json_get_text(message, "content", NULL);
    if (text)
        json_object_set_new(message, "content", json_pack("[o]", text_block(text)));
    protocol_mark_cached(array_last(json_object_get(message, "content")), NULL);
}

static json_t *write_request(const Model *model, const ModelRequest *request)
{
    json_t *messages = write_messages(model, request);
    if (request->cache_key && model->quirks & QUIRK_CACHES_MARKED && !(model->quirks & QUIRK_NO_CACHE_MARKS)) {
        mark_cached(json_array_get(messages, 0));
        mark_cached(array_last(messages));
    }
    json_t *tools = json_array_size(request->tools) ? json_array() : NULL;
    size_t index = 0;
    json_t *tool = NULL;
    json_array_foreach (request->tools, index, tool)
        json_array_append_new(tools, json_pack("{s:s, s:O}", "type", "function", "function", tool));
    const char *limit = model->quirks & QUIRK_MAX_COMPLETION_TOKENS ? "max_completion_tokens" : "max_tokens";
    json_t *options = model->quirks & QUIRK_NO_STREAM_OPTIONS ? NULL : json_pack("{s:b}", "include_usage", true);
    return json_pack("{s:s, s:b, s:o*, s:I, s:s*, s:o*, s:o}", "model", model->id, "stream", true, "stream_options",
                     options, limit, (json_int_t)model->output_tokens, "reasoning_effort",
                     model->quirks & QUIRK_NO_EFFORT ? NULL : model->effort, "tools", tools, "messages", messages);
}

const Protocol chat_protocol = {
    .name = "chat",
    .path = "/chat/completions",
    .key_source = "from whoever runs the server at THIMBLE_MODEL_URL",
    .write_request = write_request,
    .read_event = chat_read_event,
    .read_done = chat_read_done,
};
