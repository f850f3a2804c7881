#include "bot/agent/model/partial_reply.h"

#include <math.h>
#include <string.h>

#include "base/error.h"
#include "base/json.h"
#include "base/json_escapes.h"
#include "base/secret.h"
#include "base/text.h"
#include "bot/agent/model/faults.h"
#include "bot/agent/model/protocol.h"

enum {
    MAX_REPLY_MIB = 8,
    MAX_ARGUMENTS_MIB = 16, /* of all calls of one reply, once parsed */
    WEIGH_EVERY_BYTES = 1 << 20,
    MAX_NAME_BYTES = 64,
    MAX_REASON_BYTES = 200,
    MAX_ARGUMENT_DEPTH = 32,
    MAX_TOKEN_COUNT = 1000000000,
};

static void piece_free(void *data)
{
    Piece *piece = data;
    g_string_free(piece->text, TRUE);
    g_string_free(piece->joining.text, TRUE);
    g_free(piece->id);
    g_free(piece->name);
    json_decref(piece->native);
    g_free(piece);
}

PartialReply *partial_reply_new(const Protocol *protocol)
{
    PartialReply *partial = g_new0(PartialReply, 1);
    partial->protocol = protocol;
    partial->pieces = g_ptr_array_new_with_free_func(piece_free);
    partial->refusal = g_string_new(NULL);
    return partial;
}

void partial_reply_free(PartialReply *partial)
{
    if (!partial)
        return;
    g_ptr_array_unref(partial->pieces);
    g_string_free(partial->refusal, TRUE);
    json_decref(partial->fault);
    json_decref(partial->attempts);
    json_decref(partial->remark);
    g_free(partial->stop_reason);
    g_free(partial->fallback);
    g_free(partial);
}

Piece *partial_reply_add(PartialReply *partial, PieceKind kind, int64_t index)
{
    Piece *piece = g_new(Piece, 1);
    *piece = (Piece){.kind = kind, .index = index, .text = g_string_new(NULL), .joining.text = g_string_new(NULL)};
    g_ptr_array_add(partial->pieces, piece);
    return piece;
}

Piece *partial_reply_find(const PartialReply *partial, PieceKind kind, int64_t index)
{
    for (unsigned i = partial->pieces->len; i-- > 0;) {
        Piece *piece = partial->pieces->pdata[i];
        if (piece->kind == kind && piece->index == index)
            return piece;
    }
    return NULL;
}

bool piece_is_whole(Piece *piece)
{
    for (; piece->scan.at < piece->text->len; piece->scan.at++) {
        char c = piece->text->str[piece->scan.at];
        if (c == '"')
            piece->scan.quoted = !piece->scan.quoted;
        else if (piece->scan.quoted)
            piece->scan.at += c == '\\';
        else
            piece->scan.depth += (c == '{' || c == '[') - (c == '}' || c == ']');
        piece->scan.opened |= piece->scan.depth > 0;
    }
    return piece->scan.opened && piece->scan.depth == 0;
}

void piece_join(Piece *piece, json_t *object, const char *member, const char *more)
{
    if (!piece->joining.object)
        g_string_assign(piece->joining.text, json_get_text(object, member, ""));
    piece->joining.object = object;
    piece->joining.member = member;
    g_string_append(piece->joining.text, more);
}

void piece_end_joining(Piece *piece)
{
    if (piece->joining.object)
        json_object_set_new(piece->joining.object, piece->joining.member, json_string(piece->joining.text->str));
    piece->joining.object = NULL;
    g_string_truncate(piece->joining.text, 0);
}

void partial_reply_set_fault(PartialReply *partial, json_t *fault)
{
    partial->fault = json_incref(fault);
    partial->state = REPLY_FAULTED;
    partial->closed = true;
}

void partial_reply_set_reason(PartialReply *partial, const char *reason)
{
    if (!*reason)
        return;
    g_free(partial->stop_reason);
    partial->stop_reason = text_one_line(reason, MAX_REASON_BYTES);
}

void partial_reply_count(int64_t *counter, const json_t *usage, const char *key)
{
    int64_t count = json_get_int(usage, key, -1);
    if (count >= 0 && count <= MAX_TOKEN_COUNT)
        *counter = count;
}

void partial_reply_count_openai(PartialReply *partial, const json_t *usage, const char *input, const char *output)
{
    if (!json_is_object(usage))
        return;
    g_autofree char *details_key = g_strconcat(input, "_details", NULL);
    const json_t *details = json_object_get(usage, details_key);
    Usage counted = {0};
    partial_reply_count(&counted.input_tokens, usage, input);
    partial_reply_count(&counted.output_tokens, usage, output);
    partial_reply_count(&counted.cache_read_tokens, details, "cached_tokens");
    partial_reply_count(&counted.cache_write_tokens, usage, "cache_creation_input_tokens"); /* LiteLLM's name */
    partial_reply_count(&counted.cache_write_tokens, details, "cache_write_tokens");
    counted.input_tokens = MAX(0, counted.input_tokens - counted.cache_read_tokens - counted.cache_write_tokens);
    counted.cost_micros = llround(CLAMP(json_number_value(json_object_get(usage, "cost")), 0, 1e6) * 1e6);
    partial->usage = counted;
}

bool is_blank(const char *text)
{
    for (; *text; text = g_utf8_next_char(text)) {
        gunichar character = g_utf8_get_char(text);
        if (!g_unichar_isspace(character) && !g_unichar_iscntrl(character))
            return false;
    }
    return true;
}

static size_t weigh(const PartialReply *partial)
{
    size_t weight = partial->refusal->len;
    for (unsigned i = 0; i < partial->pieces->len; i++) {
        const Piece *piece = partial->pieces->pdata[i];
        weight += piece->text->len + piece->joining.text->len + strlen(piece->id ?: "") + strlen(piece->name ?: "") +
                  json_weight(piece->native);
    }
    return weight;
}

/* A stream is mostly envelopes, so its own limit is far above what a reply may keep. */
static bool check_size(PartialReply *partial, size_t event_size, GError **error)
{
    if (partial->pieces->len > REPLY_MAX_PIECES)
        return fail(error, ERROR_TOO_LARGE, "the reply has over %d parts", REPLY_MAX_PIECES);
    partial->unweighed += event_size;
    if (partial->unweighed < WEIGH_EVERY_BYTES)
        return true;
    partial->unweighed = 0;
    return weigh(partial) <= MAX_REPLY_MIB << 20 ||
           fail(error, ERROR_TOO_LARGE, "the reply is larger than %d MiB", MAX_REPLY_MIB);
}

bool partial_reply_read_event(void *data, const char *event, size_t size, GError **error)
{
    PartialReply *partial = data;
    if (partial->closed || strspn(event, " \n") == size)
        return true;
    if (g_str_has_prefix(event, "[DONE]")) {
        if (partial->protocol->read_done)
            partial->protocol->read_done(partial);
        partial->closed = true;
        return true;
    }
    if (!json_check_count(event, size, error))
        return fail_prefix(error, "an event of the reply");
    /* Skipping it could drop the middle of a file that the model is writing. */
    json_auto_t *parsed = json_parse_foreign(event, size, NULL);
    if (!json_is_object(parsed) && !json_is_array(parsed)) {
        g_autofree char *said = fault_quote_text(event, size);
        return fail(error, ERROR_UNAVAILABLE, "an event of the reply is not JSON: %s", said);
    }
    partial->protocol->read_event(partial, parsed);
    if (json_get_text(parsed, "message", NULL) || json_object_get(parsed, "detail") ||
        json_is_object(json_object_get(parsed, "error"))) {
        json_decref(partial->remark);
        partial->remark = json_incref(parsed);
    }
    return check_size(partial, size, error);
}

static bool nests_within(json_t *value, int depth) // NOLINT(misc-no-recursion): `depth` bounds it
{
    const char *key = NULL;
    size_t index = 0;
    json_t *member = NULL;
    if (depth == 0)
        return false;
    json_object_foreach (value, key, member)
        if (!nests_within(member, depth - 1))
            return false;
    json_array_foreach (value, index, member)
        if (!nests_within(member, depth - 1))
            return false;
    return true;
}

/* Strict, because a mended argument would not be what the model meant. */
static json_t *parse_arguments(const GString *text, size_t *room, GError **error)
{
    if (is_blank(text->str))
        return json_object();
    json_auto_t *args = json_parse(text->str, text->len, error);
    if (!args)
        return NULL;
    if (!json_is_object(args))
        return or_null(fail(error, ERROR_INVALID, "not a JSON object"));
    if (!nests_within(args, MAX_ARGUMENT_DEPTH))
        return or_null(fail(error, ERROR_INVALID, "nested more than %d deep", MAX_ARGUMENT_DEPTH));
    size_t weight = json_weight(args);
    if (weight > *room)
        return or_null(fail(error, ERROR_TOO_LARGE, "over the %d MiB that one reply's may take", MAX_ARGUMENTS_MIB));
    *room -= weight;
    return json_steal(&args);
}

static json_t *call_part(const Piece *piece, size_t *room)
{
    /* Masked first: providers refuse a name that holds a mask's brackets. */
    g_autofree char *masked = secret_mask(text_is_empty(piece->name) ? "unnamed" : piece->name);
    g_autofree char *name = g_strndup(masked, MAX_NAME_BYTES);
    g_strcanon(name, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_-", '_');
    g_autoptr(GError) problem = NULL;
    json_t *args = parse_arguments(piece->text, room, &problem);
    return json_pack("{s:s, s:s, s:s, s:o, s:o*}", "type", "call", "id", piece->id ? piece->id : "", "name", name,
                     "args", args ? args : json_object(), "problem", problem ? json_text(problem->message) : NULL);
}

/* The first such tag that is not in backticks or quotation marks, or NULL. */
static const char *find_unquoted(const char *text, const char *tag)
{
    size_t fence = 0; /* how many backticks are open */
    for (const char *at = text; *at;) {
        size_t run = strspn(at, "`");
        if (run > 0)
            fence = fence == 0 ? run : fence == run ? 0 : fence;
        else if (*at == '\n' && fence < strlen("```"))
            fence = 0;
        else if (fence == 0 && strncmp(at, tag, strlen(tag)) == 0 &&
                 !(at > text && strchr("\"'", at[-1]) && at[strlen(tag)] == at[-1]))
            return at;
        at += MAX(run, 1);
    }
    return NULL;
}

/* A server without a parser for reasoning leaves it at the start of the text. A chat template may hold the opening tag,
 * and then only the closing one arrives. */
static const char *after_inline_reasoning(const PartialReply *partial, const char *text)
{
    const char *first = strstr(text, "</think>");
    const char *end = first ? find_unquoted(text, "</think>") : NULL;
    if (g_str_has_prefix(text + strspn(text, " \n"), "<think>"))
        return first ? (end ?: first) + strlen("</think>") : partial->state == REPLY_CUT_OFF ? "" : text;
    if (!end || partial->protocol != &chat_protocol)
        return text;
    const char *start = find_unquoted(text, "<think>");
    return start && start < end ? text : end + strlen("</think>");
}

static json_t *part_of(const PartialReply *partial, const Piece *piece, size_t *room)
{
    const char *text = piece->kind == PIECE_TEXT ? after_inline_reasoning(partial, piece->text->str) : "";
    switch (piece->kind) {
    case PIECE_TEXT:
        return is_blank(text) ? NULL : json_pack("{s:s, s:s}", "type", "text", "text", text);
    case PIECE_CALL:
        return call_part(piece, room);
    case PIECE_REASONING:
        return json_pack("{s:s}", "type", "reasoning");
    default:
        return NULL;
    }
}

json_t *partial_reply_parts(const PartialReply *partial)
{
    json_t *parts = json_array();
    size_t room = MAX_ARGUMENTS_MIB << 20;
    for (unsigned i = 0; i < partial->pieces->len; i++) {
        Piece *piece = partial->pieces->pdata[i];
        piece_end_joining(piece);
        json_t *part = part_of(partial, piece, &room);
        if (!part)
            continue;
        if (piece->native_text)
            json_object_set_new(piece->native, piece->native_text, json_string(piece->text->str));
        if (piece->native && nests_within(piece->native, MAX_ARGUMENT_DEPTH))
            json_object_set(part, "native", piece->native);
        json_array_append_new(parts, part);
    }
    while (part_is(array_last(parts), "reasoning"))
        json_array_remove(parts, json_array_size(parts) - 1);
    return parts;
}
