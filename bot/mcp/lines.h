/* Splits a stdio server's output into messages. Pure, and a piece may end anywhere. */
#pragma once
#include "bot/mcp/message.h"

/* Begins as all zeros. */
typedef struct {
    GString *line;
    size_t unclaimed; /* bytes since the reader last set it to 0, which it does on a reply that it waited for */
    bool saw_noise;   /* a line that is no message, such as a banner or a log, was skipped */
} McpLines;

void mcp_lines_clear(McpLines *lines);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(McpLines, mcp_lines_clear)

/* Adds an McpMessage for each whole one. Fails once more than MCP_MAX_BYTES are unclaimed, or for a line that is meant
 * as JSON-RPC and is not. */
G_GNUC_WARN_UNUSED_RESULT
bool mcp_lines_feed(McpLines *lines, const char *piece, size_t size, GPtrArray *messages, GError **error);
