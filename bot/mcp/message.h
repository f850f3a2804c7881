/* JSON-RPC as MCP uses it. Pure. */
#pragma once
#include <glib.h>
#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

/* The revision that has no handshake and no session, and the newest that has them. */
#define MCP_STATELESS_VERSION "2026-07-28"
#define MCP_HANDSHAKE_VERSION "2025-11-25"

#define MCP_NONSENSE_STEP NEXT_STEP "An admin can check the server, and that its address or command is right."

enum {
    MCP_MAX_BYTES = 8 << 20, /* of all that a server sends for one request */

    MCP_UNKNOWN_METHOD = -32601,
    MCP_BAD_PARAMS = -32602,
    MCP_HEADER_MISMATCH = -32020,
    MCP_MISSING_CAPABILITY = -32021,
    MCP_UNSUPPORTED_VERSION = -32022,
};

typedef struct {
    enum { MCP_REPLY, MCP_REQUEST, MCP_NOTIFICATION } kind;
    json_t *whole;
    int64_t id;           /* of a reply: 0 if it has none, as an error may; -1 if it cannot be one of ours */
    const json_t *result; /* of a reply: an object, or NULL if it is an error */
    int64_t code;         /* of an error */
    const char *reason;
    const json_t *data; /* optional */
} McpMessage;

/* What is not a JSON-RPC message is ERROR_UNAVAILABLE. */
McpMessage *mcp_message_parse(const char *text, size_t size, GError **error);
void mcp_message_free(McpMessage *message);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(McpMessage, mcp_message_free)

/* One line. An `id` of 0 makes it a notification. `params` may be NULL. */
char *mcp_format_request(int64_t id, const char *method, const json_t *params);

/* The answer to a server's request. Thimble declares no capability, so all but `ping` are refused. */
char *mcp_format_answer(const McpMessage *request);
