/* A server whose revision of the protocol is agreed. Any thread may send requests. */
#pragma once
#include "bot/mcp/transport.h"

typedef struct McpSession McpSession;

/* Takes the transport, which the caller closes through the session even if mcp_session_begin fails. */
McpSession *mcp_session_new_take(McpTransport *transport);
void mcp_session_close(McpSession *session, Wait wait);

/* Learns which style the server speaks, and shakes hands if that has a handshake. */
G_GNUC_WARN_UNUSED_RESULT bool mcp_session_begin(McpSession *session, Wait wait, GError **error);

typedef struct {
    const char *method;
    const json_t *params;
    const McpTool *tool; /* of a call */

    bool may_have_run; /* set once the server may have acted on it; never cleared */
    bool was_answered; /* set when the server's own reply is what made it fail */
} McpRequest;

/* Returns the complete result. */
json_t *mcp_session_request(McpSession *session, McpRequest *request, Wait wait, GError **error);

/* As the transport's take_blocked. */
char *mcp_session_take_blocked(McpSession *session);

/* Whether new requests need a new session. */
bool mcp_session_has_ended(const McpSession *session);

/* Requests that were given up are cancelled afterwards, so that a server which hangs cannot delay the refusal. */
bool mcp_session_owes_cancels(McpSession *session);
void mcp_session_send_cancels(McpSession *session, Wait wait);
