/* Streams as providers and compatible servers really send them, cut at every chunk size. */
#include <string.h>

#include "base/error.h"
#include "base/http/sse.h"
#include "base/json.h"
#include "bot/agent/model/protocol.h"

/* In these rows ' stands for ". */
#define DELTA(delta) "data: {'choices':[{'delta':" delta "}]}\n\n"
#define CALL(fragment) DELTA("{'tool_calls':[" fragment "]}")
#define FINISH(reason) "data: {'choices':[{'finish_reason':'" reason "'}]}\n\n"
#define DONE "data: [DONE]\n\n"
#define BLOCK(index, block) "data: {'type':'content_block_start','index':" #index ",'content_block':" block "}\n\n"
#define MORE(index, delta) "data: {'type':'content_block_delta','index':" #index ",'delta':" delta "}\n\n"
#define STOP "data: {'type':'message_stop'}\n\n"
#define ITEM(item) "data: {'type':'response.output_item.done','item':" item "}\n\n"
#define COMPLETED "data: {'type':'response.completed'}\n\n"
#define TEXT_PART(text) "{'type':'text','text':'" text "'}"
#define CALL_PART(id, name, args) "{'type':'call','id':'" id "','name':'" name "','args':" args "}"

typedef struct {
    const char *name;
    const Protocol *protocol;
    const char *stream;
    PartialReplyState state;
    const char *parts;
} Row;

static const Row rows[] = {
    {"/stream/any-line-ending-comments-and-joined-lines", &chat_protocol,
     "\xEF\xBB\xBF"
     "data:{'choices':\r\ndata: [{'delta':{'content':'é'}}]}  \r\n\r\n: OPENROUTER PROCESSING\r\r"
     "event: x\rid: 1\rdata: {'choices':[{'delta':{'content':'✅'},'finish_reason':'stop'}]}\r\r",
     REPLY_FINISHED, "[" TEXT_PART("é✅") "]"},
    {"/stream/bad-text-is-mended", &chat_protocol,
     DELTA("{'content':'a\xff\\ud83d b\\u0000\\udc00\\ud83d\\ude00\\\\ud83d','n':123456789012345678901234567890}")
         FINISH("stop"),
     REPLY_FINISHED, "[" TEXT_PART("a\uFFFD\uFFFD b\uFFFD\uFFFD😀\\\\ud83d") "]"},
    {"/stream/an-unfinished-event-is-not-read", &anthropic_protocol, "data: {'type':'message_stop'}\n", REPLY_OPEN,
     "[]"},
    {"/stream/chat/done-alone-is-no-ending", &chat_protocol, "data: [DONE]\n\n", REPLY_OPEN, "[]"},
    {"/stream/chat/every-call-at-index-0", &chat_protocol,
     CALL("{'index':0,'id':'a','function':{'name':'one','arguments':'{}'}}")
         CALL("{'index':0,'id':'b','function':{'name':'two','arguments':{'x':1}}}") FINISH("stop"),
     REPLY_FINISHED, "[" CALL_PART("a", "one", "{}") "," CALL_PART("b", "two", "{'x':1}") "]"},
    {"/stream/chat/a-fresh-id-on-each-fragment", &chat_protocol,
     CALL("{'index':0,'id':'a','function':{'name':'one','arguments':'{\\'x'}}")
         CALL("{'index':0,'id':'b','function':{'name':null,'arguments':'\\':1}'}}") FINISH("tool_calls"),
     REPLY_FINISHED, "[" CALL_PART("a", "one", "{'x':1}") "]"},
    {"/stream/chat/no-index-and-no-id", &chat_protocol,
     CALL("{'function':{'name':'one','arguments':'{}'}},{'function':{'name':'functions.two'}}") FINISH("stop"),
     REPLY_FINISHED, "[" CALL_PART("", "one", "{}") "," CALL_PART("", "functions_two", "{}") "]"},
    {"/stream/chat/interleaved-calls", &chat_protocol,
     CALL("{'index':0,'id':'a','function':{'name':'one','arguments':'{'}}")
         CALL("{'index':1,'id':'b','function':{'name':'two','arguments':'[]'}}")
             CALL("{'index':0,'function':{'arguments':'}'}}") FINISH("tool_calls"),
     REPLY_FINISHED, "[" CALL_PART("a", "one", "{}") "," CALL_PART("b", "two", "{},'problem':'not a JSON object'") "]"},
    {"/stream/chat/reasoning-keeps-its-key-and-details", &chat_protocol,
     DELTA("{'reasoning':'a','reasoning_details':[{'type':'reasoning.text','text':'a'}]}") DELTA("{'content':'hi'}")
         DELTA("{'reasoning':'b','reasoning_details':[{'type':'reasoning.text','text':'b','signature':'s'},"
               "{'type':'reasoning.encrypted','data':'d'}]}") FINISH("stop"),
     REPLY_FINISHED,
     "[{'type':'reasoning','native':{'reasoning':'ab','reasoning_details':[{'type':'reasoning.text','text':'ab',"
     "'signature':'s'},{'type':'reasoning.encrypted','data':'d'}]}}," TEXT_PART("hi") "]"},
    {"/stream/chat/inline-reasoning-is-no-answer", &chat_protocol,
     DELTA("{'content':'<think>hm</think>Yes'}") FINISH("stop"), REPLY_FINISHED, "[" TEXT_PART("Yes") "]"},
    {"/stream/chat/the-template-opened-the-reasoning", &chat_protocol,
     DELTA("{'content':'a ` b `c`\\n</think>Yes, `</think>`'}") FINISH("stop"), REPLY_FINISHED,
     "[" TEXT_PART("Yes, `</think>`") "]"},
    {"/stream/chat/a-quoted-tag-stays", &chat_protocol,
     DELTA("{'content':'`</think>` or\\n```\\n</think>\\n```'}") FINISH("stop"), REPLY_FINISHED,
     "[" TEXT_PART("`</think>` or\\n```\\n</think>\\n```") "]"},
    {"/stream/chat/an-answer-about-both-tags-stays", &chat_protocol,
     DELTA("{'content':'Use <think> and </think> here'}") FINISH("stop"), REPLY_FINISHED,
     "[" TEXT_PART("Use <think> and </think> here") "]"},
    {"/stream/chat/reasoning-that-is-cut-off-is-no-answer", &chat_protocol,
     DELTA("{'content':'<think>hm'}") FINISH("length"), REPLY_CUT_OFF, "[]"},
    {"/stream/chat/content-as-parts", &chat_protocol,
     DELTA(
         "{'content':[{'type':'thinking','thinking':[{'type':'text','text':'hm'}]},{'type':'text','text':'Do not '}]}")
         DELTA("{'content':'deploy.'}") FINISH("stop"),
     REPLY_FINISHED, "[{'type':'reasoning','native':{'thinking':'hm'}}," TEXT_PART("Do not deploy.") "]"},
    {"/stream/chat/done-ends-an-answer", &chat_protocol, DELTA("{'content':'hi'}") DONE, REPLY_FINISHED,
     "[" TEXT_PART("hi") "]"},
    {"/stream/chat/neither-ending", &chat_protocol, DELTA("{'content':'hi'}"), REPLY_OPEN, "[" TEXT_PART("hi") "]"},
    {"/stream/chat/done-ends-a-signed-call", &chat_protocol,
     CALL("{'id':'a','function':{'name':'one','arguments':'{}'},'extra_content':{'g':'s'}}") DONE, REPLY_FINISHED,
     "[" CALL_PART("a", "one", "{},'native':{'extra_content':{'g':'s'}}") "]"},
    {"/stream/chat/done-does-not-end-half-a-call", &chat_protocol,
     CALL("{'id':'a','function':{'name':'one','arguments':'[[]'}}") DONE, REPLY_OPEN, NULL},
    {"/stream/chat/aborted", &chat_protocol, FINISH("abort") DONE, REPLY_FAULTED, "[]"},
    {"/stream/chat/context-filled", &chat_protocol, FINISH("model_length") DONE, REPLY_OVERFLOWED, "[]"},
    {"/stream/chat/refusal", &chat_protocol, DELTA("{'refusal':'No'}") FINISH("stop"), REPLY_REFUSED, "[]"},
    {"/stream/chat/failed", &chat_protocol, FINISH("error") FINISH("stop"), REPLY_FAULTED, "[]"},
    {"/stream/anthropic/empty-thinking-stays-and-blank-text-goes", &anthropic_protocol,
     BLOCK(0, "{'type':'thinking','thinking':''}") MORE(0, "{'signature':'s'}")
         BLOCK(1, "{'type':'redacted_thinking','data':'d'}") BLOCK(2, "{'type':'text'}") MORE(2, "{'text':' \\n'}")
             BLOCK(3, "{'type':'novel'}") MORE(3, "{'text':'x'}") "data: {'type':'novel'}\n\n" BLOCK(
                 4, "{'type':'tool_use','id':'a','name':'one','input':{}}") STOP,
     REPLY_FINISHED,
     "[{'type':'reasoning','native':{'type':'thinking','thinking':'','signature':'s'}},"
     "{'type':'reasoning','native':{'type':'redacted_thinking','data':'d'}}," CALL_PART("a", "one", "{}") "]"},
    {"/stream/anthropic/context-filled", &anthropic_protocol,
     "data: {'type':'message_delta','delta':{'stop_reason':'model_context_window_exceeded'}}\n\n" STOP,
     REPLY_OVERFLOWED, "[]"},
    {"/stream/responses/reasoning-that-cannot-go-back-is-dropped", &responses_protocol,
     ITEM("{'type':'reasoning','id':'r1'}")
         ITEM("{'type':'message','id':'m','phase':'commentary','content':[{'text':'hi'}]}")
             ITEM("{'type':'reasoning','id':'r2','encrypted_content':'e'}") COMPLETED "data: [DONE]\n\n",
     REPLY_FINISHED, "[{'type':'text','text':'hi','native':{'id':'m','phase':'commentary'}}]"},
    {"/stream/responses/failed", &responses_protocol, "data: {'type':'response.failed','response':{}}\n\n",
     REPLY_FAULTED, "[]"},
};

static char *requote(const char *text)
{
    return g_strdelimit(g_strdup(text), "'", '"');
}

static PartialReply *read_stream(const Protocol *protocol, const char *text, size_t chunk, GError **error)
{
    g_autofree char *stream = requote(text);
    PartialReply *partial = partial_reply_new(protocol);
    g_autoptr(SseParser) parser = sse_new(1000, partial_reply_read_event, partial);
    for (size_t at = 0; at < strlen(stream); at += chunk)
        if (!sse_feed(parser, stream + at, MIN(chunk, strlen(stream) - at), error))
            break;
    return partial;
}

static void test_row(const void *data)
{
    const Row *row = data;
    g_autofree char *expected_text = requote(row->parts ?: "");
    json_auto_t *expected = json_loads(expected_text, 0, NULL);
    for (size_t chunk = 1; chunk <= strlen(row->stream); chunk++) {
        g_autoptr(GError) error = NULL;
        g_autoptr(PartialReply) partial = read_stream(row->protocol, row->stream, chunk, &error);
        g_assert_no_error(error);
        g_assert_cmpint(partial->state, ==, row->state);
        json_auto_t *parts = partial_reply_parts(partial);
        g_autofree char *actual = json_format(parts);
        if (row->parts && !json_equal(parts, expected))
            g_error("got %s", actual);
    }
}

static void test_damage_is_an_error(void)
{
    g_autofree char *long_line = g_strnfill(1001, 'x');
    g_autoptr(GError) too_long = NULL;
    g_autoptr(GError) not_json = NULL;
    partial_reply_free(read_stream(&chat_protocol, long_line, 7, &too_long));
    partial_reply_free(read_stream(&chat_protocol, "data: {'choices\n\n", 7, &not_json));
    g_assert_error(too_long, THIMBLE_ERROR, ERROR_TOO_LARGE);
    g_assert_error(not_json, THIMBLE_ERROR, ERROR_UNAVAILABLE);
}

static void test_usage(void)
{
    g_autoptr(PartialReply) totals =
        read_stream(&anthropic_protocol,
                    "data: {'type':'message_start','message':{'usage':{'input_tokens':5,"
                    "'cache_read_input_tokens':70,'output_tokens':1}}}\n\n"
                    "data: {'type':'message_delta','usage':{'input_tokens':null,'output_tokens':9}}\n\n",
                    9, NULL);
    g_autoptr(PartialReply) included =
        read_stream(&chat_protocol,
                    "data: {'choices':[],'usage':{'prompt_tokens':75,'completion_tokens':9,"
                    "'prompt_tokens_details':{'cached_tokens':70},'cost':0.25}}\n\n",
                    9, NULL);
    const PartialReply *replies[] = {totals, included};
    for (size_t i = 0; i < G_N_ELEMENTS(replies); i++) {
        g_assert_cmpint(replies[i]->usage.input_tokens, ==, 5);
        g_assert_cmpint(replies[i]->usage.cache_read_tokens, ==, 70);
        g_assert_cmpint(replies[i]->usage.output_tokens, ==, 9);
    }
    g_assert_cmpint(included->usage.cost_micros, ==, 250000);
}

/* Whatever one changed byte does to a stream, what comes out can be stored and sent again. */
static void test_changed_bytes(void)
{
    static const char replacements[] = "{}[]:,'\\0 \n\xff";
    for (const Row *row = rows; row < rows + G_N_ELEMENTS(rows); row++) {
        for (size_t at = 0; row->stream[at]; at++) {
            g_autofree char *stream = g_strdup(row->stream);
            stream[at] = replacements[g_test_rand_int_range(0, sizeof replacements - 1)];
            g_autoptr(PartialReply) partial = read_stream(row->protocol, stream, 4096, NULL);
            json_auto_t *parts = partial_reply_parts(partial);
            json_auto_t *items = json_pack("[{s:s, s:s, s:O}]", "role", "assistant", "model", "m", "parts", parts);
            Model model = {.name = "m", .id = "m", .url = "http://127.0.0.1/v1"};
            json_auto_t *body = row->protocol->write_request(&model, &(ModelRequest){.system = "s", .items = items});
            g_assert_nonnull(body);
        }
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++)
        g_test_add_data_func(rows[i].name, &rows[i], test_row);
    g_test_add_func("/stream/damage-is-an-error", test_damage_is_an_error);
    g_test_add_func("/stream/usage", test_usage);
    g_test_add_func("/stream/changed-bytes", test_changed_bytes);
    return g_test_run();
}
