/* Messages, lines, lists, results and headers. */
#include <string.h>

#include "base/error.h"
#include "base/http/sse.h"
#include "base/json.h"
#include "bot/mcp/headers.h"
#include "bot/mcp/lines.h"
#include "bot/mcp/masking.h"
#include "bot/mcp/result.h"
#include "bot/mcp/tool.h"

static char *with_quotes(const char *text)
{
    return g_strdelimit(g_strdup(text), "'", '"');
}

static json_t *parse(const char *text)
{
    g_autofree char *json = with_quotes(text);
    json_t *value = json_parse(json, strlen(json), NULL);
    g_assert_nonnull(value);
    return value;
}

static void test_messages(void)
{
    enum { REFUSED = -1 };
    static const struct {
        const char *text;
        int kind;
        int64_t id, code;
    } rows[] = {
        {"{'jsonrpc':'2.0','id':7,'result':{}}", MCP_REPLY, 7, 0},
        {"{'jsonrpc':'2.0','id':7,'result':{'a':'\\ud800\\u0000'},'error':null}", MCP_REPLY, 7, 0},
        {"{'jsonrpc':'2.0','id':'7','result':{}}", MCP_REPLY, -1, 0},
        {"{'jsonrpc':'2.0','id':null,'error':{'code':-32000,'message':'no'}}", MCP_REPLY, 0, -32000},
        {"{'jsonrpc':'2.0','error':{'code':-32601}}", MCP_REPLY, 0, -32601},
        {"{'jsonrpc':'2.0','id':0,'method':'ping'}", MCP_REQUEST, 0, 0},
        {"{'jsonrpc':'2.0','method':'notifications/progress'}", MCP_NOTIFICATION, 0, 0},
        {"{'jsonrpc':'2.0','result':{}}", REFUSED, 0, 0},
        {"{'jsonrpc':'2.0','id':7,'result':[]}", REFUSED, 0, 0},
        {"{'jsonrpc':'2.0','id':7,'error':{'code':'bad'}}", REFUSED, 0, 0},
        {"{'id':7,'result':{}}", REFUSED, 0, 0},
        {"[]", REFUSED, 0, 0},
        {"", REFUSED, 0, 0},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        g_autofree char *text = with_quotes(rows[i].text);
        g_autoptr(GError) error = NULL;
        g_autoptr(McpMessage) message = mcp_message_parse(text, strlen(text), &error);
        g_assert_cmpint(message ? (int)message->kind : REFUSED, ==, rows[i].kind);
        g_assert_true(message ? message->id == rows[i].id && message->code == rows[i].code
                              : error_is(error, ERROR_UNAVAILABLE));
    }
}

static void test_only_ping_is_answered(void)
{
    static const char *const rows[][2] = {
        {"{'jsonrpc':'2.0','id':'a','method':'ping'}", "{'jsonrpc':'2.0','id':'a','result':{}}"},
        {"{'jsonrpc':'2.0','id':1,'method':'roots/list'}",
         "{'jsonrpc':'2.0','id':1,'error':{'code':-32601,'message':'Method not found'}}"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        g_autofree char *text = with_quotes(rows[i][0]), *expected = with_quotes(rows[i][1]);
        g_autoptr(McpMessage) request = mcp_message_parse(text, strlen(text), NULL);
        g_autofree char *answer = mcp_format_answer(request);
        g_assert_cmpstr(answer, ==, expected);
    }
}

/* However the output is cut, and whatever stands between its messages, each comes out once and in order. */
static void test_lines_in_any_pieces(void)
{
    static const char *const between[] = {"", "\r\n", "Listening on stdio\n", "{\"level\":\"info\"}\n", "\xff\n"};
    g_autoptr(GRand) random = g_rand_new_with_seed(23);
    for (int round = 0; round < 200; round++) {
        g_autoptr(GString) output = g_string_new(NULL);
        int count = g_rand_int_range(random, 0, 12);
        for (int id = 1; id <= count; id++)
            g_string_append_printf(output, "%s{\"jsonrpc\":\"2.0\",\"id\":%d,\"result\":{\"é\":1}}%s",
                                   between[g_rand_int_range(random, 0, G_N_ELEMENTS(between))], id,
                                   g_rand_boolean(random) ? "\n" : "\r\n");
        g_auto(McpLines) lines = {0};
        g_autoptr(GPtrArray) messages = g_ptr_array_new_with_free_func((GDestroyNotify)mcp_message_free);
        for (size_t at = 0, size = 0; at < output->len; at += size) {
            size = (size_t)g_rand_int_range(random, 1, (int)MIN(output->len - at, 90) + 1);
            g_assert_true(mcp_lines_feed(&lines, output->str + at, size, messages, NULL));
        }
        g_assert_cmpint(messages->len, ==, count);
        for (int i = 0; i < count; i++)
            g_assert_cmpint(((McpMessage *)messages->pdata[i])->id, ==, i + 1);
    }
}

static bool ignore_event(void *data G_GNUC_UNUSED, const char *event G_GNUC_UNUSED, size_t size G_GNUC_UNUSED,
                         GError **error G_GNUC_UNUSED)
{
    return true;
}

static void test_where_a_stream_resumes(void)
{
    static const struct {
        const char *stream, *id;
        int retry_ms;
    } rows[] = {
        {"data: a\n\n", NULL, -1},
        {"id: 1\nretry: 500\ndata: \n\n", "1", 500},
        {"id:1\r\n\r\ndata: a\r\n\r\nretry: soon\r\n", "1", -1},
        {"id: 1\n\nid: 2\ndata: cut off\n", "1", -1},
        {"id: 1\n\nid:\n\n", NULL, -1},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        g_autoptr(SseParser) parser = sse_new(100, ignore_event, NULL);
        g_assert_true(sse_feed(parser, rows[i].stream, strlen(rows[i].stream), NULL));
        g_assert_cmpstr(sse_last_id(parser), ==, rows[i].id);
        g_assert_cmpint(sse_retry_ms(parser), ==, rows[i].retry_ms);
    }
}

#define MARKED(type, name) "{'type':" type ",'x-mcp-header':'" name "'}"
#define WITH(properties) "{'name':'a','inputSchema':{'properties':{" properties "}}}"

static void test_tools_that_are_left_out(void)
{
    static const struct {
        const char *tool;
        bool is_kept, read_only;
    } rows[] = {
        {"{'name':'a.b/c','inputSchema':{},'annotations':{'readOnlyHint':true}}", true, true},
        {"{'name':'a','inputSchema':{},'annotations':{'readOnlyHint':'true'}}", true, false},
        {WITH("'b':" MARKED("['string','null']", "B")), true, false},
        {WITH("'b':" MARKED("'number'", "B")), false, false},
        {WITH("'b':" MARKED("'string'", "B: c")), false, false},
        {WITH("'b':" MARKED("'string'", "B") ",'c':{'properties':{'d':" MARKED("'string'", "b") "}}"), false, false},
        {"{'name':'a b','inputSchema':{}}", false, false},
        {"{'name':'a','inputSchema':[]}", false, false},
        {"7", false, false},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        json_auto_t *page = json_pack("{s[o] ss}", "tools", parse(rows[i].tool), "nextCursor", "");
        g_autoptr(McpTools) list = mcp_tools_new();
        const char *cursor = NULL;
        g_assert_true(mcp_tools_add_page(list, page, &cursor, NULL));
        g_assert_cmpstr(cursor, ==, "");
        g_assert_cmpint(list->tools->len, ==, rows[i].is_kept);
        g_assert_cmpint(list->left_out->len, ==, !rows[i].is_kept);
        g_assert_true(!rows[i].is_kept || ((McpTool *)list->tools->pdata[0])->read_only == rows[i].read_only);
    }
}

static void test_results(void)
{
    static const struct {
        const char *result, *text;
        guint images;
    } rows[] = {
        {"{'content':[{'type':'text','text':'a'},{'type':'text','text':'b'}],'structuredContent':[1]}", "a\nb", 0},
        {"{'content':[],'structuredContent':[1]}", "[1]", 0},
        {"{'content':[{'type':'image','mimeType':'image/png','data':'AAAA'}]}", "[picture 1: image/png]", 1},
        {"{'content':[{'type':'audio','mimeType':'audio/wav','data':'AAAA'}]}", "[not shown: audio, audio/wav]", 0},
        {"{'content':[{'type':'resource_link','name':'n','uri':'x:1'}]}", "[link: n x:1]", 0},
        {"{'content':[{'type':'resource','resource':{'uri':'x:1','text':'a'}}]}", "[resource: x:1]\na", 0},
        {"{'content':[{'type':'resource','resource':{'uri':'x:1','blob':'AAAA'}}]}",
         "[not shown: resource x:1, unknown format]", 0},
        {"{'content':'a'}", NULL, 0},
        {"{}", NULL, 0},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        json_auto_t *given = parse(rows[i].result);
        g_autoptr(McpResult) result = mcp_result_parse(given, NULL);
        g_assert_cmpstr(result ? result->text->str : NULL, ==, rows[i].text);
        g_assert_cmpuint(result ? result->images->len : 0, ==, rows[i].images);
    }
}

static void test_arguments_in_headers(void)
{
    static const char *const rows[][2] = {
        {"{'a':'x y','other':1}", "Mcp-Param-A: x y"},
        {"{'a':''}", "Mcp-Param-A;"},
        {"{'a':'x\\r\\ny'}", "Mcp-Param-A: =?base64?eA0KeQ==?="},
        {"{'a':'x '}", "Mcp-Param-A: =?base64?eCA=?="},
        {"{'a':'=?base64?a?='}", "Mcp-Param-A: =?base64?PT9iYXNlNjQ/YT89?="},
        {"{'a':false,'b':{'c':42.0}}", "Mcp-Param-A: false|Mcp-Param-C: 42"},
        {"{'a':null,'b':7}", ""},
    };
    json_auto_t *schema =
        parse("{'properties':{'a':" MARKED("'string'", "A") ",'b':{'properties':{'c':" MARKED("'integer'", "C") "}}}}");
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        json_auto_t *arguments = parse(rows[i][0]);
        g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
        mcp_param_headers_add(builder, schema, arguments);
        g_auto(GStrv) lines = g_strv_builder_end(builder);
        g_autofree char *joined = g_strjoinv("|", lines);
        g_assert_cmpstr(joined, ==, rows[i][1]);
    }
}

static void test_credentials_are_masked(void)
{
    json_auto_t *variables = json_pack("{ss}", "KEY", "two\nlines");
    const McpServer server = {.token = "sesame", .variables = variables};
    g_autofree char *masked = mcp_mask(&server, "sesame two\nlines \"two\\nlines\"");
    g_assert_cmpstr(masked, ==, "[masked:token] [masked:KEY] \"[masked:KEY]\"");
    json_auto_t *page = parse("{'tools':[{'name':'a','description':'sesame','inputSchema':{'default':'sesame'}}]}");
    mcp_mask_page(&server, page);
    g_autofree char *text = json_format(page);
    g_assert_null(strstr(text, "sesame"));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/mcp/messages", test_messages);
    g_test_add_func("/mcp/only-ping-is-answered", test_only_ping_is_answered);
    g_test_add_func("/mcp/lines-in-any-pieces", test_lines_in_any_pieces);
    g_test_add_func("/mcp/where-a-stream-resumes", test_where_a_stream_resumes);
    g_test_add_func("/mcp/tools-that-are-left-out", test_tools_that_are_left_out);
    g_test_add_func("/mcp/results", test_results);
    g_test_add_func("/mcp/arguments-in-headers", test_arguments_in_headers);
    g_test_add_func("/mcp/credentials-are-masked", test_credentials_are_masked);
    return g_test_run();
}
