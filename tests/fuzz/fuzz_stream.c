/* A model's event stream, read as each of the three protocols. */
#include "base/http/sse.h"
#include "bot/agent/model/protocol.h"
#include "tests/fuzz/fuzz.h"

enum { MAX_EVENT = 2000 };

static PartialReply *read_stream(const Protocol *protocol, const uint8_t *data, size_t size, size_t chunk)
{
    g_autoptr(GError) error = NULL;
    PartialReply *partial = partial_reply_new(protocol);
    g_autoptr(SseParser) parser = sse_new(MAX_EVENT, partial_reply_read_event, partial);
    bool read = true;
    for (size_t at = 0; read && at < size; at += chunk)
        read = sse_feed(parser, (const char *)data + at, MIN(chunk, size - at), &error);
    assert_explained(read, error);
    return partial;
}

/* A reply that could not be stored, or sent back with the next request, would end its thread for good. */
static void assert_can_go_back(const Protocol *protocol, const json_t *parts)
{
    g_autofree char *stored = json_format(parts);
    json_auto_t *loaded = json_parse(stored, strlen(stored), NULL);
    g_assert_true(json_is_array(loaded) && json_equal(loaded, parts));
    json_auto_t *items = json_pack("[{s:s, s:s, s:O}]", "role", "assistant", "model", "m", "parts", loaded);
    Model model = {.name = "m", .id = "m", .url = "http://127.0.0.1/v1"};
    json_auto_t *body = protocol->write_request(&model, &(ModelRequest){.system = "s", .items = items});
    g_assert_nonnull(body);
}

static void check_protocol(const Protocol *protocol, const uint8_t *data, size_t size)
{
    g_autoptr(PartialReply) whole = read_stream(protocol, data, size, size);
    g_autoptr(PartialReply) cut = read_stream(protocol, data, size, fuzz_choose(data, size, 1, 40));
    json_auto_t *parts = partial_reply_parts(whole);
    json_auto_t *cut_parts = partial_reply_parts(cut);
    g_assert_true(whole->state == cut->state && json_equal(parts, cut_parts));
    assert_can_go_back(protocol, parts);
    /* A negative count would refill a budget. */
    g_assert_true(whole->usage.input_tokens >= 0 && whole->usage.output_tokens >= 0);
    g_assert_cmpint(whole->usage.cache_read_tokens, >=, 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    check_protocol(&chat_protocol, data, size);
    check_protocol(&anthropic_protocol, data, size);
    check_protocol(&responses_protocol, data, size);
    return 0;
}
