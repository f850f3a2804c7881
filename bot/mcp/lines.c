#include "bot/mcp/lines.h"

#include <string.h>

#include "base/error.h"

void mcp_lines_clear(McpLines *lines)
{
    if (lines->line)
        g_string_free(lines->line, TRUE);
    *lines = (McpLines){0};
}

static bool end_line(McpLines *lines, GPtrArray *messages, GError **error)
{
    g_autoptr(GString) line = g_steal_pointer(&lines->line);
    const char *start = line->str + strspn(line->str, " \t\r");
    if (*start != '{' || !strstr(start, "\"jsonrpc\"")) {
        lines->saw_noise |= *start != '\0';
        return true;
    }
    McpMessage *message = mcp_message_parse(line->str, line->len, error);
    if (message)
        g_ptr_array_add(messages, message);
    return message != NULL;
}

bool mcp_lines_feed(McpLines *lines, const char *piece, size_t size, GPtrArray *messages, GError **error)
{
    lines->unclaimed += size;
    if (lines->unclaimed > MCP_MAX_BYTES || (lines->line && lines->line->len > MCP_MAX_BYTES))
        return fail(error, ERROR_TOO_LARGE, "it sent more than %d MiB without an answer" MCP_NONSENSE_STEP,
                    MCP_MAX_BYTES >> 20);
    for (size_t at = 0; at < size;) {
        const char *end = memchr(piece + at, '\n', size - at);
        size_t length = end ? (size_t)(end - piece) - at : size - at;
        lines->line = g_string_append_len(lines->line ?: g_string_new(NULL), piece + at, (gssize)length);
        at += length + 1;
        if (end && !end_line(lines, messages, error))
            return false;
    }
    return true;
}
