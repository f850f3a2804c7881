/* OpenAI's Responses, with nothing stored at the provider. */
#include "base/json.h"
#include "bot/agent/model/protocol.h"

static json_t *text_block(const char *text)
{
    return json_pack("{s:s, s:s}", "type", "input_text", "text", text);
}

static json_t *image_block(const char *media_type, const char *base64)
{
    return json_pack("{s:s, s:s+++}", "type", "input_image", "image_url", "data:", media_type, ";base64,", base64);
}

static json_t *write_content(const Model *model, const json_t *item)
{
    static const BlockWriter writer = {text_block, image_block};
    if (json_array_size(json_object_get(item, "images")) == 0)
        return json_string(protocol_text(item));
    json_t *blocks = json_array();
    protocol_add_content(model, item, &writer, blocks);
    return blocks;
}

/* An item's id ties it to the reasoning before it, so the two go back together or not at all. */
static json_t *write_part(const json_t *part, json_t *native, bool has_reasoning)
{
    json_t *written = NULL;
    if (part_is(part, "reasoning"))
        return json_incref(native);
    if (part_is(part, "call"))
        written = json_pack("{s:s, s:O, s:O, s:o}", "type", "function_call", "call_id", json_object_get(part, "id"),
                            "name", json_object_get(part, "name"), "arguments", protocol_arguments(part));
    else if (native && has_reasoning)
        written = json_pack("{s:s, s:s, s:s, s:[{s:s, s:s, s:[]}]}", "type", "message", "role", "assistant", "status",
                            "completed", "content", "type", "output_text", "text", protocol_text(part), "annotations");
    else
        written = json_pack("{s:s, s:s}", "role", "assistant", "content", protocol_text(part));
    json_object_update(written, native);
    if (!has_reasoning)
        json_object_del(written, "id");
    return written;
}

static void add_item(const Model *model, const json_t *item, json_t *input)
{
    size_t index = 0;
    json_t *part = NULL;
    const json_t *parts = json_object_get(item, "parts");
    if (item_is(item, "assistant"))
        json_array_foreach (parts, index, part)
            json_array_append_new(input,
                                  write_part(part, protocol_native(model, item, part), parts_have(parts, "reasoning")));
    else if (item_is(item, "tool"))
        json_array_append_new(input, json_pack("{s:s, s:s, s:o}", "type", "function_call_output", "call_id",
                                               json_get_text(item, "call", ""), "output", write_content(model, item)));
    else
        json_array_append_new(input, json_pack("{s:s, s:o}", "role", "user", "content", write_content(model, item)));
}

static json_t *write_request(const Model *model, const ModelRequest *request)
{
    json_t *input = json_array();
    json_t *tools = json_array_size(request->tools) ? json_array() : NULL;
    size_t index = 0;
    json_t *member = NULL;
    json_array_foreach (request->items, index, member)
        add_item(model, member, input);
    json_array_foreach (request->tools, index, member) {
        json_t *tool = json_pack("{s:s, s:b}", "type", "function", "strict", false);
        json_object_update(tool, member);
        json_array_append_new(tools, tool);
    }
    return json_pack("{s:s, s:b, s:b, s:[s], s:I, s:o*, s:s*, s:s, s:o*, s:o}", "model", model->id, "stream", true,
                     "store", false, "include", "reasoning.encrypted_content", "max_output_tokens",
                     (json_int_t)model->output_tokens, "reasoning",
                     model->effort ? json_pack("{s:s}", "effort", model->effort) : NULL, "prompt_cache_key",
                     request->cache_key, "instructions", request->system, "tools", tools, "input", input);
}

static json_t *identity_of(const json_t *item)
{
    return json_pack("{s:s*, s:s*}", "id", json_get_text(item, "id", NULL), "phase",
                     json_get_text(item, "phase", NULL));
}

static void read_message(PartialReply *partial, const json_t *item)
{
    Piece *piece = partial_reply_add(partial, PIECE_TEXT, 0);
    piece->native = identity_of(item);
    size_t index = 0;
    json_t *content = NULL;
    json_array_foreach (json_object_get(item, "content"), index, content) {
        g_string_append(piece->text, json_get_text(content, "text", ""));
        g_string_append(partial->refusal, json_get_text(content, "refusal", ""));
    }
}

static void read_item(PartialReply *partial, json_t *item)
{
    const char *type = json_get_text(item, "type", "");
    if (g_str_equal(type, "message")) {
        read_message(partial, item);
    } else if (g_str_equal(type, "function_call")) {
        Piece *piece = partial_reply_add(partial, PIECE_CALL, 0);
        piece->id = g_strdup(json_get_text(item, "call_id", NULL));
        piece->name = g_strdup(json_get_text(item, "name", NULL));
        piece->native = identity_of(item);
        g_string_assign(piece->text, json_get_text(item, "arguments", ""));
    } else if (g_str_equal(type, "reasoning") && json_get_text(item, "encrypted_content", NULL)) {
        /* Without its content it would name something that the provider has not kept. */
        partial_reply_add(partial, PIECE_REASONING, 0)->native = json_incref(item);
    }
}

static void read_event(PartialReply *partial, json_t *event)
{
    const char *type = json_get_text(event, "type", "");
    json_t *response = json_object_get(event, "response");
    partial_reply_count_openai(partial, json_object_get(response, "usage"), "input_tokens", "output_tokens");
    if (g_str_equal(type, "response.output_item.done")) {
        read_item(partial, json_object_get(event, "item"));
    } else if (g_str_equal(type, "response.completed")) {
        partial->state = partial->refusal->len ? REPLY_REFUSED : REPLY_FINISHED;
        partial->closed = true;
    } else if (g_str_equal(type, "response.incomplete")) {
        const char *reason = json_get_text(json_object_get(response, "incomplete_details"), "reason", "");
        partial_reply_set_reason(partial, reason);
        partial->state = g_str_equal(reason, "content_filter") ? REPLY_REFUSED : REPLY_CUT_OFF;
        partial->closed = true;
    } else if (g_str_equal(type, "response.failed")) {
        partial_reply_set_fault(partial, response ? response : event);
    } else if (g_str_equal(type, "error")) {
        partial_reply_set_fault(partial, event);
    }
}

const Protocol responses_protocol = {
    .name = "openai",
    .default_url = "https://api.openai.com/v1",
    .path = "/responses",
    .key_source = "at https://platform.openai.com/api-keys",
    .write_request = write_request,
    .read_event = read_event,
};
