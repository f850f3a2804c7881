/* All that an MCP server sends: lines of messages with lists and results, challenges, metadata and redirects. */
#include "bot/mcp/discovery.h"
#include "bot/mcp/headers.h"
#include "bot/mcp/lines.h"
#include "bot/mcp/masking.h"
#include "bot/mcp/result.h"
#include "bot/mcp/sign_in.h"
#include "bot/mcp/tool.h"
#include "tests/fuzz/fuzz.h"

static void check_tool(const McpTool *tool, const json_t *arguments)
{
    g_assert_true(mcp_is_visible_ascii(tool->name, MCP_MAX_NAME));
    assert_utf8(tool->description);
    g_assert_cmpuint(strlen(tool->description), <=, MCP_MAX_DESCRIPTION);
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    mcp_param_headers_add(builder, tool->input_schema, arguments);
    g_auto(GStrv) lines = g_strv_builder_end(builder);
    for (char **line = lines; *line; line++)
        for (const char *at = *line; *at; at++)
            g_assert_true(g_ascii_isprint(*at));
}

static void check_result(json_t *given)
{
    g_autoptr(GError) not_a_list = NULL, not_a_result = NULL, not_metadata = NULL;
    g_autoptr(McpTools) list = mcp_tools_new();
    const char *cursor = NULL;
    mcp_mask_page(&(McpServer){.token = "a secret"}, given);
    bool is_list = mcp_tools_add_page(list, given, &cursor, &not_a_list);
    assert_explained(is_list, not_a_list);
    for (guint i = 0; i < list->tools->len; i++)
        check_tool(list->tools->pdata[i], json_object_get(given, "arguments"));
    g_autoptr(McpResult) result = mcp_result_parse(given, &not_a_result);
    assert_explained(result, not_a_result);
    assert_utf8(result ? result->text->str : "");
    bool is_metadata = mcp_discovery_read(&(McpDiscovery){.of_issuer = given}, "https://id.example", &not_metadata);
    assert_explained(is_metadata, not_metadata);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_auto(McpLines) lines = {0};
    g_autoptr(GPtrArray) messages = g_ptr_array_new_with_free_func((GDestroyNotify)mcp_message_free);
    g_autoptr(GError) error = NULL;
    size_t piece = fuzz_choose(data, size, 1, 300);
    for (size_t at = 0; at < size && !error; at += piece) {
        bool was_read = mcp_lines_feed(&lines, (const char *)data + at, MIN(piece, size - at), messages, &error);
        assert_explained(was_read, error);
    }
    for (guint i = 0; i < messages->len; i++) {
        const McpMessage *message = messages->pdata[i];
        g_autofree char *answer = message->kind == MCP_REQUEST ? mcp_format_answer(message) : NULL;
        g_assert_true(!answer || !strchr(answer, '\n'));
        if (message->result)
            check_result((json_t *)message->result);
    }
    g_autofree char *text = g_strndup(size ? (const char *)data : "", size), *scope = mcp_challenge_get(text, "scope");
    g_autofree char *words = mcp_scope_union(scope, scope);
    assert_utf8(words ?: "");
    g_autoptr(McpRedirect) redirect = mcp_redirect_parse(text, NULL);
    assert_utf8(redirect ? redirect->server : "");
    return 0;
}
