/* bench-mcp-call URL COUNT: calls the reference MCP server's `echo` in one session, and prints each call's seconds. */
#include <stdio.h>

#include "base/log.h"
#include "bot/mcp/client.h"

enum { TIMEOUT_S = 30 };

static bool measure(McpClient *client, const McpServer *server, int64_t count, GError **error)
{
    json_auto_t *arguments = json_pack("{s:s}", "message", "hello");
    const McpTool echo = {.name = "echo", .read_only = true};
    for (int64_t i = 0; i < count; i++) {
        int64_t began = g_get_monotonic_time();
        g_autoptr(McpResult) result =
            mcp_call_tool(client, server, &echo, arguments, wait_seconds(TIMEOUT_S, NULL), error);
        if (!result)
            return false;
        printf("%f %s\n", (double)(g_get_monotonic_time() - began) / G_USEC_PER_SEC, result->text->str);
    }
    return true;
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    /* A server with a URL and a token needs neither the store nor a sandbox. */
    const McpServer server = {.name = "everything", .url = argv[1], .token = "none"};
    McpClient *client = mcp_client_new(NULL, NULL);
    g_autoptr(GError) error = NULL;
    if (!measure(client, &server, g_ascii_strtoll(argv[2], NULL, 10), &error))
        log_error("%s", error->message);
    mcp_client_free(client);
    return error != NULL;
}
