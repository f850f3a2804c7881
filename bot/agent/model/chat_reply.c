#include "bot/agent/model/chat_reply.h"

#include "base/json.h"
#include "base/text.h"
#include "bot/agent/model/protocol.h"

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

/* OpenRouter and LiteLLM stream one block of reasoning as many pieces with the same type and index. */
static void join_block(Piece *piece, const char *list, json_t *block)
{
    if (!json_object_get(piece->native, list))
        json_object_set_new(piece->native, list, json_array());
    json_t *blocks = json_object_get(piece->native, list);
    json_t *last = array_last(blocks);
    const char *type = json_get_text(block, "type", "");
    const char *member = g_str_equal(type, "reasoning.summary") ? "summary"
                         : g_str_equal(type, "thinking")        ? "thinking"
                                                                : "text";
    bool is_sealed = g_str_equal(type, "reasoning.encrypted") || g_str_equal(type, "redacted_thinking");
    if (!last || is_sealed || !part_is(last, type) ||
        json_get_int(last, "index", 0) != json_get_int(block, "index", 0) ||
        !text_is_empty(json_get_text(last, "signature", NULL))) {
        piece_end_joining(piece);
        json_array_append(blocks, block);
        return;
    }
    piece_join(piece, last, member, json_get_text(block, member, ""));
    json_object_update(last, block);
}

/* A piece joins one text at a time, so it keeps the list that came first. */
static void read_blocks(PartialReply *partial, const json_t *delta, const char *list, const char *other_list)
{
    size_t index = 0;
    json_t *block = NULL;
    json_array_foreach (json_object_get(delta, list), index, block)
        if (!json_object_get(reasoning_piece(partial)->native, other_list))
            join_block(reasoning_piece(partial), list, block);
}

static void add_reasoning(PartialReply *partial, const char *member, const char *more)
{
    if (!*more)
        return;
    Piece *piece = reasoning_piece(partial);
    piece->native_text = member;
    g_string_append(piece->text, more);
}

static void read_reasoning(PartialReply *partial, const json_t *delta)
{
    const char *member = json_get_text(delta, "reasoning_content", NULL) ? "reasoning_content" : "reasoning";
    add_reasoning(partial, member, json_get_text(delta, member, ""));
    read_blocks(partial, delta, "reasoning_details", "thinking_blocks");
    read_blocks(partial, delta, "thinking_blocks", "reasoning_details");
    json_t *extra = json_object_get(delta, "extra_content");
    if (json_object_size(extra) > 0)
        json_object_set(reasoning_piece(partial)->native, "extra_content", extra);
}

/* Gemini's signature, as Google and LiteLLM name it. */
static void keep_signature(Piece *piece, const json_t *fragment)
{
    static const char *const members[] = {"extra_content", "provider_specific_fields"};
    for (size_t i = 0; i < G_N_ELEMENTS(members); i++) {
        json_t *value = json_object_get(fragment, members[i]);
        if (json_object_size(value) == 0)
            continue;
        piece->native = piece->native ?: json_object();
        json_object_set(piece->native, members[i], value);
    }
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
    keep_signature(piece, fragment);
    const json_t *arguments = json_object_get(function, "arguments");
    g_autofree char *formatted = json_is_object(arguments) ? json_format(arguments) : NULL;
    g_string_append(piece->text, formatted ? formatted : json_get_text(function, "arguments", ""));
}

static void add_text(PartialReply *partial, const char *more)
{
    if (!*more)
        return;
    Piece *piece = partial_reply_find(partial, PIECE_TEXT, 0);
    g_string_append((piece ?: partial_reply_add(partial, PIECE_TEXT, 0))->text, more);
}

/* Mistral's reasoning models send a list of parts, in which thinking is itself a list. */
static void read_content(PartialReply *partial, const json_t *content)
{
    add_text(partial, json_string_value(content) ?: "");
    size_t index = 0;
    json_t *part = NULL;
    json_array_foreach (content, index, part) {
        const json_t *thinking = json_object_get(part, "thinking");
        if (part_is(part, "text"))
            add_text(partial, json_get_text(part, "text", ""));
        add_reasoning(partial, "thinking", json_string_value(thinking) ?: "");
        for (size_t i = 0; i < json_array_size(thinking); i++)
            add_reasoning(partial, "thinking", json_get_text(json_array_get(thinking, i), "text", ""));
    }
}

static void read_delta(PartialReply *partial, const json_t *delta)
{
    read_content(partial, json_object_get(delta, "content"));
    g_string_append(partial->refusal, json_get_text(delta, "refusal", ""));
    read_reasoning(partial, delta);
    size_t index = 0;
    json_t *fragment = NULL;
    json_array_foreach (json_object_get(delta, "tool_calls"), index, fragment)
        if (partial->pieces->len <= REPLY_MAX_PIECES)
            read_call(partial, fragment);
}

static PartialReplyState ending_of(const PartialReply *partial, const char *reason)
{
    static const struct {
        const char *start;
        PartialReplyState state;
    } endings[] = {
        {"length", REPLY_CUT_OFF},
        {"model_length", REPLY_OVERFLOWED},
        {"content_filter", REPLY_REFUSED},
        {"refusal", REPLY_REFUSED},
        {"error", REPLY_FAULTED},
        {"abort", REPLY_FAULTED},
        {"insufficient_system_resource", REPLY_FAULTED},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(endings); i++)
        if (g_str_has_prefix(reason, endings[i].start))
            return endings[i].state;
    return partial->refusal->len ? REPLY_REFUSED : partial->state == REPLY_OPEN ? REPLY_FINISHED : partial->state;
}

void chat_read_event(PartialReply *partial, json_t *event)
{
    json_t *choice = json_array_get(json_object_get(event, "choices"), 0);
    const json_t *fault = json_object_get(json_array_get(event, 0) ?: event, "error");
    const char *reason = json_get_text(choice, "finish_reason", "");
    partial_reply_count_openai(partial, json_object_get(event, "usage"), "prompt_tokens", "completion_tokens");
    read_delta(partial, json_object_get(choice, "delta"));
    partial_reply_set_reason(partial, reason);
    if (*reason)
        partial->state = ending_of(partial, reason);
    if ((fault && !json_is_null(fault)) || g_str_equal(json_get_text(event, "object", ""), "error"))
        partial_reply_set_fault(partial, event);
    else if (partial->state == REPLY_FAULTED)
        partial_reply_set_fault(partial, choice);
}

/* Some servers send no finish_reason. What they sent counts, unless it stops in the middle of a call. */
void chat_read_done(PartialReply *partial)
{
    bool has_content = partial->refusal->len > 0;
    for (unsigned i = 0; i < partial->pieces->len; i++) {
        Piece *piece = partial->pieces->pdata[i];
        if (piece->kind == PIECE_CALL && piece->text->len > 0 && !piece_is_whole(piece))
            return;
        has_content |= piece->kind != PIECE_REASONING;
    }
    if (has_content && partial->state == REPLY_OPEN)
        partial->state = ending_of(partial, "");
}
